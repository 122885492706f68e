# Unroutes a finished pod, and follows a moved one, within seconds. List it after eventing.
# It covers the namespace jhub: list yours in source.yaml, and bind both roles in each.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
  - source.yaml
patches:
  - target: {kind: EventPolicy, name: lifecycle}
    patch: |
      - op: add
        path: /spec/from/-
        value:
          ref: {apiVersion: sources.knative.dev/v1, kind: ApiServerSource, name: pods}
