apiVersion: v1
kind: ServiceAccount
metadata:
  name: liveroute
  namespace: liveroute
---
# What the function does in a namespace that holds routes. Bind it in each such
# namespace, never cluster-wide.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-routes
rules:
  # The records.
  - apiGroups: [traefik.io]
    resources: [ingressroutes, ingressroutetcps]
    verbs: [get, list, create, update, delete]
  # Their children, which are replaced but never edited.
  - apiGroups: [traefik.io]
    resources: [middlewares, serverstransports]
    verbs: [get, list, create, delete]
  - apiGroups: [""]
    resources: [services, endpoints]
    verbs: [get, list, create, delete]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, create, delete]
  # To learn whose address a target is.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-routes
  namespace: liveroute
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-routes}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: liveroute}
---
# For `liveroute doctor` to check the function's own Knative Service.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-self
rules:
  - apiGroups: [serving.knative.dev]
    resources: [services]
    resourceNames: [liveroute]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-self
  namespace: liveroute
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-self}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: liveroute}
