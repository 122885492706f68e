# For `liveroute doctor` to check the way that events take.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-eventing
rules:
  - apiGroups: [eventing.knative.dev]
    resources: [triggers]
    verbs: [list]
  - apiGroups: [sources.knative.dev]
    resources: [apiserversources]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-eventing
  namespace: liveroute
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-eventing}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: liveroute}
