# For promtool. An instance is scraped for two minutes at each sweep, and its series then go stale.
rule_files: [../../../config/chart/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a loss outlasts the instance that saw it, until another sees the recovery
    interval: 1m
    input_series:
      - {series: 'liveroute_routes{namespace="liveroute", pod="a", tenant="t", state="lost"}', values: 0 2 stale}
      - {series: 'liveroute_routes{namespace="liveroute", pod="b", tenant="t", state="lost"}', values: _x15 0 0 stale}
      - {series: 'liveroute_routes{namespace="other", pod="c", tenant="t", state="lost"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 0m, alertname: LiverouteRoutesLost}
      - eval_time: 14m
        alertname: LiverouteRoutesLost
        exp_alerts:
          - exp_labels: {severity: critical, namespace: liveroute, tenant: t}
            exp_annotations: {summary: Tenant t has 2 routes that were ready and are not. Run liveroute doctor.}
      - {eval_time: 20m, alertname: LiverouteRoutesLost}

  - name: what one sweep mends raises no alert, and what it does not does
    interval: 1m
    input_series:
      - {series: 'liveroute_events_owed{namespace="liveroute", pod="a", tenant="mended"}', values: 1 1 stale _x12 0 0 stale}
      - {series: 'liveroute_events_owed{namespace="liveroute", pod="a", tenant="stuck"}', values: 3 3 stale _x12 3 3 stale}
      - {series: 'liveroute_routes{namespace="liveroute", pod="a", tenant="mended", state="pending"}', values: 1 1 stale _x12 0 0 stale}
      - {series: 'liveroute_routes{namespace="liveroute", pod="a", tenant="stuck", state="pending"}', values: 4 4 stale _x12 4 4 stale}
    alert_rule_test:
      - {eval_time: 14m, alertname: LiverouteEventsOwed}
      - eval_time: 25m
        alertname: LiverouteEventsOwed
        exp_alerts:
          - exp_labels: {severity: warning, namespace: liveroute, tenant: stuck}
            exp_annotations: {summary: The sink of tenant stuck does not take the events of 3 routes. Run liveroute doctor.}
      - eval_time: 25m
        alertname: LiverouteRoutesPending
        exp_alerts:
          - exp_labels: {severity: warning, namespace: liveroute, tenant: stuck}
            exp_annotations: {summary: Tenant stuck has 4 routes that are stored but not served. Run liveroute list.}

  - name: one failed add of an instance that then ends
    interval: 1m
    input_series:
      - {series: 'liveroute_last_failed_add_timestamp_seconds{namespace="liveroute", tenant="t", reason="NotConfirmed"}', values: _ 50 stale}
      - {series: 'liveroute_last_failed_add_timestamp_seconds{namespace="liveroute", tenant="t", reason="Superseded"}', values: _ 50 stale}
    alert_rule_test:
      - eval_time: 10m
        alertname: LiverouteAddsFailing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: liveroute, tenant: t, reason: NotConfirmed}
            exp_annotations: {summary: An add of tenant t has failed as NotConfirmed in the last 15 minutes. See the function's log.}
      - {eval_time: 17m, alertname: LiverouteAddsFailing}

  - name: a sweep that has never been complete, and then is
    interval: 1m
    input_series:
      - {series: 'kube_cronjob_created{namespace="liveroute", cronjob="liveroute-sweep"}', values: 0x140}
      - {series: 'kube_cronjob_status_last_successful_time{namespace="liveroute", cronjob="liveroute-sweep"}', values: _x70 4200x70}
    alert_rule_test:
      - {eval_time: 59m, alertname: LiverouteSweepOverdue}
      - eval_time: 65m
        alertname: LiverouteSweepOverdue
        exp_alerts: &overdue
          - exp_labels: {severity: warning, namespace: liveroute}
            exp_annotations: {summary: "No sweep has been complete for an hour, so events and the other alerts may be out of date. See the log of the sweep's Job."}
      - {eval_time: 75m, alertname: LiverouteSweepOverdue}
      - {eval_time: 135m, alertname: LiverouteSweepOverdue, exp_alerts: *overdue}
