# Values for dask-gateway's chart, release "dask-gateway" in the namespace "dask-gateway".
traefik:
  # With true, the chart would put the API, which has no login, on the load balancer.
  dashboard: false
  additionalArguments:
    # Turns on Traefik's API, on the pod's port 9000. The dask component's NetworkPolicy closes it to all but liveroute.
    - --api.insecure=true
    # Serves the metrics for routes' activity on that port too.
    - --metrics.prometheus=true
    # Each of the two throttles adds up to 2 s to a route.
    - --providers.providersThrottleDuration=0s
    - --providers.kubernetescrd.throttleduration=0s
