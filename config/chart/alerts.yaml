# Rules for Prometheus. The chart puts its own namespace in place of "liveroute".
# The function is scraped only while it is awake, as each sweep makes it, so these look back for an hour to its last sample.
groups:
  - name: liveroute
    rules:
      - alert: LiverouteRoutesLost
        expr: last_over_time(max by (namespace, tenant) (liveroute_routes{namespace="liveroute", state="lost"})[1h:10s]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Tenant {{ $labels.tenant }} has {{ $value }} routes that were ready and are not. Run liveroute doctor."
      - alert: LiverouteEventsOwed
        expr: last_over_time(max by (namespace, tenant) (liveroute_events_owed{namespace="liveroute"})[1h:10s]) > 0
        for: 20m # in which a sweep has tried again
        labels: {severity: warning}
        annotations:
          summary: "The sink of tenant {{ $labels.tenant }} does not take the events of {{ $value }} routes. Run liveroute doctor."
      - alert: LiverouteAddsFailing
        expr: >-
          time() - max by (namespace, tenant, reason)
          (max_over_time(liveroute_last_failed_add_timestamp_seconds{namespace="liveroute", reason!~"Superseded|Pending"}[1h])) < 900
        labels: {severity: warning}
        annotations:
          summary: "An add of tenant {{ $labels.tenant }} has failed as {{ $labels.reason }} in the last 15 minutes. See the function's log."
      # This one needs only kube-state-metrics, and so fires even if the function never starts. The Job succeeds only with a complete sweep.
      - alert: LiverouteSweepOverdue
        expr: >-
          time() - (max by (namespace) (kube_cronjob_status_last_successful_time{namespace="liveroute", cronjob="liveroute-sweep"})
          or max by (namespace) (kube_cronjob_created{namespace="liveroute", cronjob="liveroute-sweep"})) > 3600
        labels: {severity: warning}
        annotations:
          summary: "No sweep has been complete for an hour, so events and the other alerts may be out of date. See the log of the sweep's Job."
  # A Hub is told that such a route was added.
  - name: liveroute-jupyterhub
    rules:
      - alert: LiverouteRoutesPending
        expr: last_over_time(max by (namespace, tenant) (liveroute_routes{namespace="liveroute", state="pending"})[1h:10s]) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "Tenant {{ $labels.tenant }} has {{ $value }} routes that are stored but not served. Run liveroute list."
