# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
# Whoever may ask for this account's tokens acts as the tenant. It has no rights in Kubernetes.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: liveroute-as-team-a
  namespace: "liveroute"
---
# Whoever may ask for this account's tokens acts as the tenant. It has no rights in Kubernetes.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: liveroute-as-team-b
  namespace: "liveroute"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-claims
rules:
  - apiGroups:
    - ""
    resources:
    - configmaps
    verbs:
    - get
    - list
    - create
    - update
    - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-claims
  namespace: "liveroute"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-claims}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: "liveroute"}
