# For dask-gateway's clusters in the namespace dask-gateway, behind that chart's own Traefik.
namespaces: [dask-gateway]
eventing: {enabled: true}
dask: {enabled: true}
settings:
  traefikService: dask-gateway/traefik-dask-gateway
  traefikAPIPort: 9000
  traefikMetricsPort: 9000
  passthroughEntryPoints: [web]
  labels: {gateway.dask.org/instance: dask-gateway}
