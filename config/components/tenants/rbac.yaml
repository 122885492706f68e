# The claims, in the function's own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-claims
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-claims
  namespace: liveroute
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-claims}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: liveroute}
---
# For the command line's --tenant.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: liveroute-as-team-a
  namespace: liveroute
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: liveroute-as-team-b
  namespace: liveroute
