# Values for the Zero to JupyterHub chart, in the namespace jhub.
hub:
  extraEnv:
    LIVEROUTE_TOKEN:
      valueFrom:
        secretKeyRef: {name: liveroute, key: token}
  # This runs after the chart's own settings for its proxy.
  extraConfig:
    liveroute: |
      import os
      c.ConfigurableHTTPProxy.should_start = False
      c.ConfigurableHTTPProxy.api_url = "http://liveroute.liveroute.svc.cluster.local"
      c.ConfigurableHTTPProxy.auth_token = os.environ["LIVEROUTE_TOKEN"]
  networkPolicy:
    ingress: &from-traefik
      - from:
          - namespaceSelector:
              matchLabels: {kubernetes.io/metadata.name: traefik}
singleuser:
  networkPolicy:
    ingress: *from-traefik
# The chart always runs its own proxy. It gets no more routes, and needs no address.
proxy:
  service:
    type: ClusterIP
ingress:
  enabled: false
