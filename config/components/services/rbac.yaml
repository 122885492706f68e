# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-annotate
rules:
  - apiGroups:
    - ""
    resources:
    - services
    verbs:
    - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-watch-services
rules:
  - apiGroups:
    - ""
    resources:
    - services
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - discovery.k8s.io
    resources:
    - endpointslices
    verbs:
    - get
    - list
    - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-annotate
  namespace: "spark"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-annotate}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: "liveroute"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-routes
  namespace: "spark"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-routes}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: "liveroute"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-watch-records
  namespace: "spark"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-watch-records}
subjects:
  - {kind: ServiceAccount, name: liveroute-source, namespace: "liveroute"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-watch-services
  namespace: "spark"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-watch-services}
subjects:
  - {kind: ServiceAccount, name: liveroute-source, namespace: "liveroute"}
