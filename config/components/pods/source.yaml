apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: pods
  namespace: liveroute
spec:
  serviceAccountName: liveroute-source
  # Resource works too, but would put users' environments in the broker.
  mode: Reference
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: [jhub]}
  resources:
    - apiVersion: v1
      kind: Pod
      # The function labels the pods that have routes, so no other wakes it.
      selector:
        matchExpressions:
          - {key: liveroute.dev/routed, operator: Exists}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
