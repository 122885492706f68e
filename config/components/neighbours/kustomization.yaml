# For LIVEROUTE_CONFIRM=traffic. The component gateway includes it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
