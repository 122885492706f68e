# A namespace holds one release, and its function is always named liveroute.

image:
  # Both are required. `make image IMAGE=repository:tag` builds and pushes it.
  repository: ""
  tag: "" # in quotes, or YAML reads 1.0 as 1
  pullSecrets: []

# A Secret of yours with the keys token, event-token, sweep-token, and tenant-NAME for each further tenant.
# Without one, the chart makes the Secret liveroute, and leaves its tokens alone from then on. That needs
# Helm to read the cluster, so give your own where the chart is rendered elsewhere, as by Argo CD.
existingSecret: ""

# The namespaces that get routes, which must exist. The first is for routes that name none. Default: the release's.
# Patterns such as jhub-* may follow it, here and in a tenant's list.
namespaces: []

# Patterns need this. It gives the function its rights for routes in every namespace: see docs/security.md.
allNamespaces: false

# Who may use the command line besides the cluster's administrators, as in a RoleBinding:
#   - {kind: Group, name: platform}
users: []

# The settings of docs/reference.md. One that is left out has its default.
settings:
  traefikService: traefik/traefik
  traefikMetricsPort: 9100 # for routes' activity; null turns that off
  # traefikAPIPort: 8080
  # traefikAPI: [http://10.0.0.1:8080]    # replaces traefikService
  # gateway: edge/public                  # writes HTTPRoutes for this Gateway: see docs/gateway.md
  # gatewayService: edge/public-proxy     # unless the Gateway's Service has the standard label
  # confirm: auto
  # entryPoints: [web]
  # passthroughEntryPoints: [websecure]
  # entryPointPorts: {web: 8000}
  # tls: default
  # tlsOptions: modern
  # backendCASecret: backend-ca
  # backendClientSecret: backend-client
  # labels: {edge: public}
  # publicURL: https://apps.example.org
  # loginURL: http://oauth2-proxy.login.svc  # lets routes take `allow`: see docs/login.md
  # host: apps.example.org
  # targetCIDRs: [10.1.0.0/16]
  # targetDomains: [db.svc.cluster.local]
  # hubHostRouting: false
  # hubOnRefusal: fail
  # daskMode: auto
  # daskPrefix: /services/dask-gateway
  # serviceRoute: /svc/{namespace}/{name}/{port}
  # serviceAccounts: [ci/deployer]
  # allowAnonymous: false
  # oidcAudience: liveroute
  # oidcTokenFile: /oidc/token
  # timeout: 25s
  # maxRequests: 256
  # allowSlowSink: false                 # with eventing, the default is true
  # sink: http://listener.example.svc    # K_SINK, for a sink other than the chart's Broker
  # sinkCACerts: PEM                     # K_CA_CERTS
  # eventExtensions: {site: zurich}      # K_CE_OVERRIDES

# More tenants and classes, with the fields of docs/tenants.md. Each tenant gets a token, and may list
# `users`. The values above describe the tenant and the class named default, which you can add to here.
tenants: {}
classes: {}

# A Broker named liveroute, which brings requests and takes outcomes. It needs Knative Eventing.
eventing:
  enabled: false
  # Whether Knative Eventing has authentication-oidc on. Without it, any pod that can reach the Broker can change routes.
  oidc: true
  # The ServiceAccounts that may post requests, as namespace/name, or by name in the release's namespace.
  senders: [route-requester]
  # For a broker other than the default: its class, its `config`, and where its ingress is.
  brokerClass: ""
  brokerConfig: {}
  ingress: "" # such as http://kafka-broker-ingress.knative-eventing.svc.cluster.local
  # For each Trigger that has no delivery of its own. The default broker answers a sender only when
  # all subscribers have, so a dead one must be given up within the 10 s that the function waits.
  delivery:
    retry: 2
    backoffPolicy: exponential
    backoffDelay: PT0.1S
    timeout: PT3S

# The three below cover `namespaces`. All but a stock Hub need eventing.
jupyterhub:
  # With monitoring, alerts on routes that stay pending, of which a Hub knows nothing.
  enabled: false
  # For a Hub in the first namespace that uses BrokerProxy.
  broker: false
dask:
  enabled: false
  # Closes the API of dask-gateway's own Traefik to all but the function.
  networkPolicy: true
# Routes for annotated Services, such as Spark drivers'.
services:
  enabled: false

sweep:
  schedule: "*/15 * * * *"
  suspend: false
  # These are also for the pods of `helm test`.
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# The Knative Service.
function:
  minScale: 0
  maxScale: 10
  # The requests that an instance takes before Knative starts another. With `tenants`, Knative queues
  # none, since one tenant could fill its queue: settings.maxRequests limits them fairly.
  concurrency: 100
  # Keep it above settings.timeout and a cold start.
  timeoutSeconds: 60
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 512Mi}
  # For its revisions, such as autoscaling.knative.dev/scale-down-delay.
  annotations: {}
  # Knative refuses each of these unless its feature is on: kubernetes.podspec-nodeselector, -tolerations, -affinity or -priorityclassname.
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# A PodMonitor and alert rules, for the Prometheus Operator.
monitoring:
  enabled: false
  # Those by which your Prometheus selects them, such as {release: kube-prometheus-stack}.
  labels: {}

knativeServingNamespace: knative-serving
clusterDomain: cluster.local
