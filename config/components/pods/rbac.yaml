# To label the pods that have routes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-label-pods
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
---
# For the source.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-watch-pods
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-label-pods
  namespace: jhub
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-label-pods}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: liveroute}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-watch-pods
  namespace: jhub
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-watch-pods}
subjects:
  - {kind: ServiceAccount, name: liveroute-source, namespace: liveroute}
