apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: services
  namespace: liveroute
spec:
  serviceAccountName: liveroute-source
  # The source for records announces the routes of a Service that is deleted.
  mode: Reference
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: spark}
  resources:
    - apiVersion: v1
      kind: Service
      selector:
        matchExpressions:
          - {key: app.kubernetes.io/managed-by, operator: NotIn, values: [liveroute]}
    # The function labels a Service that waits for its first pod, and Kubernetes passes that on to these.
    - apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      selector:
        matchExpressions:
          - {key: liveroute.dev/waiting, operator: Exists}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
