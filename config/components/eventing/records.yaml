# Tells the function of records that the garbage collector took, so that it can emit route.deleted.
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: records
  namespace: liveroute
spec:
  serviceAccountName: liveroute-source
  # Only the whole object says which route it was.
  mode: Resource
  # List each namespace that holds routes, and bind liveroute-watch-records there.
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: [liveroute]}
  resources:
    - apiVersion: traefik.io/v1alpha1
      kind: IngressRoute
      selector:
        matchLabels: {app.kubernetes.io/managed-by: liveroute}
    - apiVersion: traefik.io/v1alpha1
      kind: IngressRouteTCP
      selector:
        matchLabels: {app.kubernetes.io/managed-by: liveroute}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
---
# Tells it of pods that have finished, which Kubernetes has unrouted already.
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: pods
  namespace: liveroute
spec:
  serviceAccountName: liveroute-source
  # Resource works too, but would put users' environments in the broker.
  mode: Reference
  # The same namespaces as above.
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: [liveroute]}
  resources:
    - apiVersion: v1
      kind: Pod
      # The function labels the pods that have routes, so no other wakes it.
      selector:
        matchExpressions:
          - {key: liveroute.dev/pod, operator: Exists}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: liveroute-source
  namespace: liveroute
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-watch-records
rules:
  - apiGroups: [traefik.io]
    resources: [ingressroutes, ingressroutetcps]
    verbs: [get, list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes, tlsroutes]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-watch-records
  namespace: liveroute
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-watch-records}
subjects:
  - {kind: ServiceAccount, name: liveroute-source, namespace: liveroute}
