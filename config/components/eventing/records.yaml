# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: pods
  namespace: "liveroute"
spec:
  serviceAccountName: liveroute-source
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: ["liveroute"]}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
  mode: Reference
  resources:
  - apiVersion: v1
    kind: Pod
    selector:
      matchExpressions:
      - key: liveroute.dev/pod
        operator: Exists
---
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: records
  namespace: "liveroute"
spec:
  serviceAccountName: liveroute-source
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: ["liveroute"]}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
  mode: Resource
  resources:
  - apiVersion: traefik.io/v1alpha1
    kind: IngressRoute
    selector:
      matchLabels:
        app.kubernetes.io/managed-by: liveroute
  - apiVersion: traefik.io/v1alpha1
    kind: IngressRouteTCP
    selector:
      matchLabels:
        app.kubernetes.io/managed-by: liveroute
