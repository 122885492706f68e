# Each released setting, with a value that is not its default. The test fills in $DIR and $CERTIFICATE.
environment:
  K_CA_CERTS: $CERTIFICATE
  K_CE_OVERRIDES: '{"extensions": {"site": "a"}}'
  K_SERVICE: routes
  K_SINK: http://other.example
  LIVEROUTE_ALLOW_ANONYMOUS: "true"
  LIVEROUTE_ALLOW_SLOW_SINK: "true"
  LIVEROUTE_BACKEND_CA_SECRET: ca
  LIVEROUTE_BACKEND_CLIENT_SECRET: client
  LIVEROUTE_CONFIG: $DIR/config
  LIVEROUTE_CONFIRM: traffic
  LIVEROUTE_DASK_MODE: write
  LIVEROUTE_DASK_PREFIX: /dask
  LIVEROUTE_ENTRYPOINTS: a,b
  LIVEROUTE_ENTRYPOINT_PORTS: web=8000
  LIVEROUTE_EVENT_TOKEN: other
  LIVEROUTE_GATEWAY: edge/other/https
  LIVEROUTE_GATEWAY_SERVICE: edge/other
  LIVEROUTE_HOST: app.example
  LIVEROUTE_HUB_HOST_ROUTING: "true"
  LIVEROUTE_HUB_ON_REFUSAL: hold
  LIVEROUTE_LABELS: edge=public
  LIVEROUTE_MAX_REQUESTS: "7"
  LIVEROUTE_NAMESPACE: other
  LIVEROUTE_OIDC_AUDIENCE: other
  LIVEROUTE_OIDC_TOKEN_FILE: $DIR/token
  LIVEROUTE_PASSTHROUGH_ENTRYPOINTS: a,b
  LIVEROUTE_PUBLIC_URL: https://app.example
  LIVEROUTE_SERVICE_ACCOUNTS: team/caller
  LIVEROUTE_SERVICE_ROUTE: /{name}/{port}
  LIVEROUTE_SWEEP_TOKEN: other
  LIVEROUTE_TARGET_CIDRS: 192.0.2.0/24
  LIVEROUTE_TARGET_DOMAINS: db.example
  LIVEROUTE_TIMEOUT: 7s
  LIVEROUTE_TLS: secret:tls
  LIVEROUTE_TLS_OPTIONS: modern
  LIVEROUTE_TOKEN: other
  LIVEROUTE_TRAEFIK_API: http://traefik.example:8080
  LIVEROUTE_TRAEFIK_API_PORT: "9000"
  LIVEROUTE_TRAEFIK_METRICS_PORT: "9100"
  LIVEROUTE_TRAEFIK_SERVICE: edge/other
file:
  classes:
    annotations: {example.org/note: a}
    backendCASecret: ca
    backendClientSecret: client
    confirm: traffic
    entryPointPorts: {web: 8000}
    entryPoints: [a, b]
    gateway: edge/other/https
    gatewayService: edge/other
    ingressClass: internal
    labels: {edge: public}
    middlewares: [auth, edge/limit, sso@file]
    passthroughEntryPoints: [a, b]
    ports: {5432: postgres}
    publicURL: https://app.example
    tls: resolver:acme
    tlsOptions: modern
    traefikAPI: [http://traefik.example:8080]
    traefikAPIPort: 9000
    traefikMetricsPort: 9100
    traefikService: edge/other
  tenants:
    classes: [spare]
    daskMode: write
    daskPrefix: /dask
    eventTokenFile: $DIR/token
    host: app.example
    hosts: ["*.app.example"]
    hubHostRouting: true
    hubOnRefusal: hold
    maxRequests: 7
    maxRoutes: 7
    maxServices: 7
    namespaces: [a, b]
    serviceAccounts: [team/caller]
    serviceRoute: /{name}/{port}
    sink: http://other.example
    sinkTokenFile: $DIR/token
    targetCIDRs: [192.0.2.0/24]
    targetDomains: [db.example]
    tokenFile: $DIR/token
# The variables without which a setting is refused.
needs:
  LIVEROUTE_GATEWAY: &gateway {LIVEROUTE_GATEWAY: edge/public, LIVEROUTE_GATEWAY_SERVICE: edge/proxy}
  LIVEROUTE_GATEWAY_SERVICE: *gateway
  LIVEROUTE_TLS_OPTIONS: &tls {LIVEROUTE_TLS: default}
  gateway: *gateway
  gatewayService: *gateway
  tlsOptions: *tls
