# To check the tokens of Triggers.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-token-review
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: liveroute-token-review
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-token-review}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: liveroute}
