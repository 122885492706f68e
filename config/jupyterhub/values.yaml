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
    # By namespace, since on some networks, such as Cilium, the chart's rules for addresses match no pod.
    egress:
      - to:
          - namespaceSelector:
              matchExpressions:
                # Where Knative's ingress for cluster-local Services may be. Name yours if it is elsewhere.
                - key: kubernetes.io/metadata.name
                  operator: In
                  values: [knative-serving, kourier-system, istio-system, contour-internal, traefik, liveroute]
singleuser:
  networkPolicy:
    ingress: *from-traefik
# The chart always runs its own proxy. Without routes, it hands all that comes to proxy-public on to Traefik.
proxy:
  chp:
    defaultTarget: http://traefik.traefik.svc.cluster.local
    # Keeps a Hub that has yet to restart from giving it routes.
    extraCommandLineFlags: [--api-ip=127.0.0.1]
    networkPolicy:
      egress:
        - to:
            - namespaceSelector:
                matchLabels: {kubernetes.io/metadata.name: traefik}
# On the same Traefik, an Ingress or an HTTPRoute would take the requests back to that proxy.
ingress:
  enabled: false
# A chart before 4.3 refuses this key: delete it there.
httpRoute:
  enabled: false
