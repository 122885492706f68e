apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - support
  - service.yaml
patches:
  # Without the namespace, `kubectl delete -k` leaves the routes in it serving.
  - patch: |
      $patch: delete
      apiVersion: v1
      kind: Namespace
      metadata: {name: liveroute}
  - path: sweep.yaml
