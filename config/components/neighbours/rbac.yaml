# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-neighbours
rules:
  - apiGroups:
    - traefik.io
    resources:
    - ingressroutes
    - ingressroutetcps
    verbs:
    - list
  - apiGroups:
    - networking.k8s.io
    resources:
    - ingresses
    verbs:
    - list
  - apiGroups:
    - gateway.networking.k8s.io
    resources:
    - httproutes
    - tlsroutes
    verbs:
    - list
  - apiGroups:
    - gateway.networking.k8s.io
    resources:
    - gatewayclasses
    verbs:
    - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: liveroute-neighbours
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-neighbours}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: "liveroute"}
