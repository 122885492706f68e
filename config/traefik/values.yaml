# Values for Traefik's Helm chart 41, release "traefik" in the namespace "traefik".

# liveroute asks each replica what it serves. The NetworkPolicy below closes that port to all others.
api:
  insecure: true
  # The dashboard's router would shadow the readiness route.
  dashboard: false

# By default, Traefik applies changes at most every 2 s.
additionalArguments:
  - --providers.providersThrottleDuration=0s

# Without a default certificate, Traefik makes an RSA key at every change.
tlsStore:
  default:
    defaultCertificate:
      secretName: traefik-default-certificate

# /ping passes before a new replica has any route. This path is itself an IngressRoute.
ingressRoute:
  healthcheck:
    enabled: true
    matchRule: Path(`/routes-loaded`)
    entryPoints: [traefik]
    services:
      - {name: ping@internal, kind: TraefikService}
deployment:
  replicas: 2
  readinessPath: /routes-loaded

providers:
  kubernetesCRD:
    # Otherwise one destination without pods takes its whole route down.
    allowEmptyServices: true
    # Turn this on for LIVEROUTE_TARGET_DOMAINS.
    allowExternalNameServices: false

extraObjects:
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata:
      name: traefik-api
    spec:
      podSelector:
        matchLabels: {app.kubernetes.io/name: traefik}
      policyTypes: [Ingress]
      ingress:
        # Every port but the API's. liveroute needs the entry points too, to confirm routes by traffic.
        - ports:
            - {protocol: TCP, port: 1, endPort: 8079}
            - {protocol: TCP, port: 8081, endPort: 65535}
            - {protocol: UDP}
        - ports:
            - {protocol: TCP, port: 8080}
          from:
            - namespaceSelector:
                matchLabels: {kubernetes.io/metadata.name: liveroute}
              podSelector:
                matchLabels: {serving.knative.dev/service: liveroute}
