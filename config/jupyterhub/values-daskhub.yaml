# Values for the daskhub chart, in the namespace jhub. They are those of values.yaml, which explains them.
jupyterhub:
  hub:
    extraEnv:
      LIVEROUTE_TOKEN:
        valueFrom:
          secretKeyRef: {name: liveroute, key: token}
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
      egress:
        - to:
            - namespaceSelector:
                matchExpressions:
                  - key: kubernetes.io/metadata.name
                    operator: In
                    values: [knative-serving, kourier-system, istio-system, contour-internal, traefik, liveroute]
  singleuser:
    networkPolicy:
      ingress: *from-traefik
  proxy:
    chp:
      defaultTarget: http://traefik.traefik.svc.cluster.local
      extraCommandLineFlags: [--api-ip=127.0.0.1]
      networkPolicy:
        egress:
          - to:
              - namespaceSelector:
                  matchLabels: {kubernetes.io/metadata.name: traefik}
  ingress:
    enabled: false
