# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: dask
  namespace: "liveroute"
spec:
  serviceAccountName: liveroute-source
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: ["dask-gateway"]}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
  mode: Reference
  resources:
  - apiVersion: gateway.dask.org/v1alpha1
    kind: DaskCluster
