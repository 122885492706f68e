# For the namespace of dask-gateway's own Traefik. That Traefik would serve each new dashboard without a login until
# liveroute has replaced its route. This takes those requests, and leads the links that Dask's client prints to the dashboard's host.
# The labels are for the release "dask-gateway". Put its gateway.prefix before /clusters in the rule. If the clusters' namespace
# has over 15 characters, liveroute shortens the host, so leave the namespace out of it, here and in serviceRoute.
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  name: dashboard-links
  labels: {gateway.dask.org/instance: dask-gateway}
spec:
  entryPoints: [web]
  routes:
    - kind: Rule
      match: PathPrefix(`/clusters/`)
      priority: 1000000
      middlewares: [{name: dashboard-links}]
      services: [{kind: TraefikService, name: noop@internal}]
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  name: dashboard-links
  labels: {gateway.dask.org/instance: dask-gateway}
spec:
  redirectRegex:
    regex: ^[^?]*?/clusters/([a-z0-9-]+)\.([0-9a-f]+)/(.*)
    replacement: https://dask-${2}-dashboard-${1}.apps.example.org/${3}
