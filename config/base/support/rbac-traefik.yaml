# What the function reads in Traefik's namespace, or in those of a Gateway and its pods.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-traefik
rules:
  # The replicas.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  # The load balancer's address.
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  # The listeners.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-traefik
  namespace: traefik
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-traefik}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: liveroute}
