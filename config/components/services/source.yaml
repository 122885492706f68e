# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: services
  namespace: "liveroute"
spec:
  serviceAccountName: liveroute-source
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: ["spark"]}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
  mode: Reference
  resources:
  - apiVersion: v1
    kind: Service
    selector:
      matchExpressions:
      - key: app.kubernetes.io/managed-by
        operator: NotIn
        values:
        - liveroute
  - apiVersion: discovery.k8s.io/v1
    kind: EndpointSlice
    selector:
      matchExpressions:
      - key: liveroute.dev/waiting
        operator: Exists
