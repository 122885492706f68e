# For a Hub that uses liveroute_proxy.BrokerProxy. List it after eventing and jupyterhub.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - outcomes.yaml
  - rbac.yaml
patches:
  - target: {kind: ApiServerSource, name: records|pods}
    patch: |
      - op: add
        path: /spec/namespaceSelector/matchExpressions/0/values/-
        value: jhub
  - target: {kind: EventPolicy, name: requests}
    patch: |
      - op: add
        path: /spec/from/-
        value: {sub: "system:serviceaccount:jhub:hub"}
