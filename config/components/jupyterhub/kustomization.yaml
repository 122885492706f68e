# For a JupyterHub in the namespace jhub.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  - target: {group: serving.knative.dev, kind: Service, name: liveroute}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: LIVEROUTE_NAMESPACE, value: jhub}
