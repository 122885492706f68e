# Needs Knative Eventing with its feature authentication-oidc enabled.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - broker.yaml
  - policy.yaml
  - records.yaml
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
