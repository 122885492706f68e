# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: liveroute
  namespace: "liveroute"
---
# Whoever may ask for this account's tokens acts as the tenant. It has no rights in Kubernetes.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: liveroute-as-default
  namespace: "liveroute"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-notes
rules:
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - list
    - create
    - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-routes
rules:
  - apiGroups:
    - traefik.io
    resources:
    - ingressroutes
    - ingressroutetcps
    verbs:
    - get
    - list
    - create
    - update
    - delete
  - apiGroups:
    - traefik.io
    resources:
    - middlewares
    - serverstransports
    - serverstransporttcps
    - traefikservices
    verbs:
    - get
    - list
    - create
    - delete
  - apiGroups:
    - ""
    resources:
    - services
    - endpoints
    verbs:
    - get
    - list
    - create
    - delete
  - apiGroups:
    - discovery.k8s.io
    resources:
    - endpointslices
    verbs:
    - get
    - list
    - create
    - delete
  - apiGroups:
    - ""
    resources:
    - endpoints/restricted
    verbs:
    - create
  - apiGroups:
    - discovery.k8s.io
    resources:
    - endpointslices/restricted
    verbs:
    - create
  - apiGroups:
    - ""
    resources:
    - pods
    verbs:
    - get
    - list
    - patch
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - create
  - apiGroups:
    - gateway.networking.k8s.io
    resources:
    - httproutes
    - tlsroutes
    verbs:
    - get
    - list
    - create
    - update
    - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-self
rules:
  - apiGroups:
    - serving.knative.dev
    resourceNames:
    - liveroute
    resources:
    - services
    verbs:
    - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-token-review
rules:
  - apiGroups:
    - authentication.k8s.io
    resources:
    - tokenreviews
    verbs:
    - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: liveroute-token-review
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-token-review}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: "liveroute"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-notes
  namespace: "liveroute"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-notes}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: "liveroute"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-routes
  namespace: "liveroute"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-routes}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: "liveroute"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-self
  namespace: "liveroute"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-self}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: "liveroute"}
