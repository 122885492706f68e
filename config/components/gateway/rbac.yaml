# To find the routes, in any namespace, that would tie with one of liveroute's on the Gateway.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-neighbours
rules:
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes, tlsroutes]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: liveroute-neighbours
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-neighbours}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: liveroute}
