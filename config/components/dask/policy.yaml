# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: traefik-api
  namespace: "dask-gateway"
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: dask-gateway, app.kubernetes.io/component: traefik}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8000}, {port: 8786}]
    - ports: [{port: 9000}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: "liveroute"}
          podSelector:
            matchLabels: {serving.knative.dev/service: liveroute}
