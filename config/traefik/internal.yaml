# After values.yaml: a second release, "traefik-internal", that serves only the class internal.
providers:
  kubernetesCRD:
    ingressClass: internal
    # A Traefik that sees two TLSStores named default uses neither, so list the first one's namespaces too.
    namespaces: [traefik-internal, team-a]
  kubernetesIngress:
    enabled: false
ingressClass:
  name: internal
  isDefaultClass: false
# The entry point for the class's tcp port.
ports:
  postgres:
    port: 5432
    exposedPort: 5432
    expose: {default: true}
