apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: dask
  namespace: liveroute
spec:
  serviceAccountName: liveroute-source
  # Resource works too, but would put users' environments in the broker.
  mode: Reference
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: dask-gateway}
  resources:
    - {apiVersion: gateway.dask.org/v1alpha1, kind: DaskCluster}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
