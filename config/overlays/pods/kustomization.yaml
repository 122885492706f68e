apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - rbac.yaml
components:
  - ../../components/eventing
  - ../../components/jupyterhub
patches:
  - target: {kind: ApiServerSource, name: records|pods}
    patch: |
      - op: add
        path: /spec/namespaceSelector/matchExpressions/0/values/-
        value: jhub
