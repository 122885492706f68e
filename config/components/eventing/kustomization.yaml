# Needs Knative Eventing with its feature authentication-oidc enabled. Name your senders in the EventPolicy requests.
# List each namespace that holds routes in both ApiServerSources, and bind liveroute-watch-records there.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - broker.yaml
  - policy.yaml
  - records.yaml
  - sink.yaml
  - types.yaml
  - rbac.yaml
patches:
  - target: {group: serving.knative.dev, kind: Service, name: liveroute}
    # The accounts that Knative makes for the two Triggers.
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value:
          name: LIVEROUTE_SERVICE_ACCOUNTS
          value: liveroute/requests-oidc-eventing.knative.dev-trigger,liveroute/lifecycle-oidc-eventing.knative.dev-trigger
      # A subscriber that holds the broker up then fails no request.
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: LIVEROUTE_ALLOW_SLOW_SINK, value: "true"}
  # The function posts with the SinkBinding's token, and not with its own account's.
  - target: {kind: EventPolicy, name: outcomes}
    patch: |
      - op: test
        path: /spec/from/0/sub
        value: system:serviceaccount:liveroute:liveroute
      - op: replace
        path: /spec/from/0
        value:
          ref: {apiVersion: sources.knative.dev/v1, kind: SinkBinding, name: liveroute}
