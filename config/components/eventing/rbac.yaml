# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: liveroute-source
  namespace: "liveroute"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-eventing
rules:
  - apiGroups:
    - eventing.knative.dev
    resources:
    - triggers
    verbs:
    - list
  - apiGroups:
    - sources.knative.dev
    resources:
    - apiserversources
    verbs:
    - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-watch-records
rules:
  - apiGroups:
    - traefik.io
    resources:
    - ingressroutes
    - ingressroutetcps
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - gateway.networking.k8s.io
    resources:
    - httproutes
    - tlsroutes
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - pods
    verbs:
    - get
    - list
    - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-eventing
  namespace: "liveroute"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-eventing}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: "liveroute"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-watch-records
  namespace: "liveroute"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-watch-records}
subjects:
  - {kind: ServiceAccount, name: liveroute-source, namespace: "liveroute"}
