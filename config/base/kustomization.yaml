apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# Without support's namespace, so that `kubectl delete -k` leaves the routes in it serving.
resources:
  - support/pod-label.yaml
  - support/rbac.yaml
  - support/rbac-traefik.yaml
  - support/sweep.yaml
  - service.yaml
