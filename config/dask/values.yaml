# Values for dask-gateway's chart, release "dask-gateway" in the namespace "dask-gateway".
traefik:
  # Turns on Traefik's API, on port 9000. The dask component's NetworkPolicy closes it to all but liveroute.
  dashboard: true
  # Each of the two throttles adds up to 2 s to a route.
  additionalArguments:
    - --providers.providersThrottleDuration=0s
    - --providers.kubernetescrd.throttleduration=0s
