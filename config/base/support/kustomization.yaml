# All but the function itself. `kn func deploy` needs this applied first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - pod-label.yaml
  - rbac.yaml
  - rbac-traefik.yaml
  - sweep.yaml
patches:
  - path: curl.yaml
