# For a Gateway in place of Traefik's IngressRoutes, with events.
settings:
  gateway: edge/public
  gatewayService: edge/public-proxy
eventing: {enabled: true}
