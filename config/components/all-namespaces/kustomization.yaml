# For a tenant with a pattern among its namespaces. docs/security.md says what this allows.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
