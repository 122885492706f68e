# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-traefik
rules:
  - apiGroups:
    - discovery.k8s.io
    resources:
    - endpointslices
    verbs:
    - list
  - apiGroups:
    - ""
    resources:
    - services
    verbs:
    - get
    - list
  - apiGroups:
    - gateway.networking.k8s.io
    resources:
    - gateways
    verbs:
    - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-traefik
  namespace: "traefik"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-traefik}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: "liveroute"}
