# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-dask
rules:
  - apiGroups:
    - gateway.dask.org
    resources:
    - daskclusters
    verbs:
    - get
    - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-watch-dask
rules:
  - apiGroups:
    - gateway.dask.org
    resources:
    - daskclusters
    verbs:
    - get
    - list
    - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-dask
  namespace: "dask-gateway"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-dask}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: "liveroute"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-routes
  namespace: "dask-gateway"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-routes}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: "liveroute"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-watch-dask
  namespace: "dask-gateway"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-watch-dask}
subjects:
  - {kind: ServiceAccount, name: liveroute-source, namespace: "liveroute"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-watch-records
  namespace: "dask-gateway"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-watch-records}
subjects:
  - {kind: ServiceAccount, name: liveroute-source, namespace: "liveroute"}
