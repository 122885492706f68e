# Each released value of the chart, by its path, and set to other than its default.
# `needs` holds the values beside which those of its group count.
- values:
    image.repository: other
    image.tag: "2"
    image.pullSecrets: [registry]
    existingSecret: mine
    namespaces: [a]
    allNamespaces: true
    users: [{kind: Group, name: platform}]
    settings.traefikService: edge/other
    settings.traefikMetricsPort: null
    settings.traefikAPIPort: 9000
    settings.traefikAPI: ["http://traefik.example:8080"]
    settings.confirm: traffic
    settings.entryPoints: [a]
    settings.passthroughEntryPoints: [a]
    settings.entryPointPorts: {web: 8000}
    settings.tls: default
    settings.tlsOptions: modern
    settings.backendCASecret: ca
    settings.backendClientSecret: client
    settings.labels: {edge: public}
    settings.publicURL: https://app.example
    settings.host: app.example
    settings.targetCIDRs: [192.0.2.0/24]
    settings.targetDomains: [db.example]
    settings.hubHostRouting: true
    settings.hubOnRefusal: hold
    settings.daskMode: write
    settings.daskPrefix: /dask
    settings.serviceRoute: /{name}/{port}
    settings.serviceAccounts: [ci/deployer]
    settings.allowAnonymous: true
    settings.oidcAudience: other
    settings.oidcTokenFile: /other/token
    settings.timeout: 7s
    settings.maxRequests: 7
    settings.allowSlowSink: true
    settings.sink: http://sink.example
    settings.sinkCACerts: PEM
    settings.eventExtensions: {site: a}
    eventing.enabled: true
    sweep.schedule: "0 * * * *"
    sweep.suspend: true
    function.minScale: 1
    function.maxScale: 7
    function.concurrency: 7
    function.timeoutSeconds: 70
    function.resources.requests: {cpu: 200m}
    function.resources.limits: {memory: 1Gi}
    function.annotations: {example.org/note: a}
    clusterDomain: other.example
- needs: {users: [{kind: Group, name: platform}]}
  values:
    knativeServingNamespace: other
- needs: {settings.gateway: edge/public, settings.gatewayService: edge/proxy}
  values:
    settings.gateway: edge/other/https
    settings.gatewayService: edge/other
- needs: {eventing.enabled: true}
  values:
    eventing.oidc: false
    eventing.senders: [ci/deployer]
    eventing.brokerClass: MTChannelBasedBroker
    eventing.brokerConfig: {apiVersion: v1, kind: ConfigMap, name: a, namespace: a}
    eventing.ingress: http://ingress.example
    eventing.delivery.retry: 7
    eventing.delivery.backoffPolicy: linear
    eventing.delivery.backoffDelay: PT7S
    eventing.delivery.timeout: PT7S
    jupyterhub.broker: true
    dask.enabled: true
    services.enabled: true
- needs: {eventing.enabled: true, dask.enabled: true}
  values:
    dask.networkPolicy: false
- needs: {existingSecret: mine, tenants.a.namespaces: [a]}
  values:
    tenants.a.namespaces: [b]
    tenants.a.users: [{kind: Group, name: a}]
    tenants.a.classes: [default]
    tenants.a.tokenFile: /secrets/other
    tenants.a.eventTokenFile: /secrets/other
    tenants.a.serviceAccounts: [a/caller]
    tenants.a.hosts: ["*.a.example"]
    tenants.a.host: a.example
    tenants.a.targetCIDRs: [192.0.2.0/24]
    tenants.a.targetDomains: [db.example]
    tenants.a.maxRoutes: 7
    tenants.a.maxServices: 7
    tenants.a.maxRequests: 7
    tenants.a.sink: http://sink.example
    tenants.a.sinkTokenFile: /secrets/other
    tenants.a.hubHostRouting: true
    tenants.a.hubOnRefusal: hold
    tenants.a.daskMode: write
    tenants.a.daskPrefix: /dask
    tenants.a.serviceRoute: /{name}/{port}
- needs: {classes.b.traefikService: b/traefik}
  values:
    classes.b.traefikService: b/other
    classes.b.traefikAPIPort: 9000
    classes.b.traefikAPI: ["http://traefik.example:8080"]
    classes.b.traefikMetricsPort: 9100
    classes.b.confirm: traffic
    classes.b.entryPoints: [a]
    classes.b.passthroughEntryPoints: [a]
    classes.b.entryPointPorts: {web: 8000}
    classes.b.tls: default
    classes.b.tlsOptions: modern
    classes.b.backendCASecret: ca
    classes.b.backendClientSecret: client
    classes.b.ingressClass: internal
    classes.b.labels: {edge: public}
    classes.b.annotations: {example.org/note: a}
    classes.b.middlewares: [auth]
    classes.b.ports: {5432: postgres}
    classes.b.publicURL: https://app.example
- needs: {classes.b.gateway: edge/public, classes.b.gatewayService: edge/proxy}
  values:
    classes.b.gateway: edge/other
    classes.b.gatewayService: edge/other
- needs:
    monitoring.enabled: true
  values:
    jupyterhub.enabled: true
