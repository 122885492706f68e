# An example: tells a service of yours when a cluster's routes are live or gone.
# The event's data.data has the cluster's name, its user, and the route's role.
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: dask-routes
  namespace: liveroute
spec:
  broker: liveroute
  filters:
    - exact: {routeorigin: dask}
  subscriber:
    uri: http://notifier.dask-gateway.svc.cluster.local/
