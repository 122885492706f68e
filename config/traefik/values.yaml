# Values for Traefik's Helm chart 41, release "traefik" in the namespace "traefik".

# liveroute asks each replica what it serves. The NetworkPolicy below closes that port to all others.
api:
  insecure: true
  # The dashboard's router would shadow the readiness route.
  dashboard: false

# By default, Traefik applies changes at most every 2 s.
additionalArguments:
  - --providers.providersThrottleDuration=0s

# By default, Traefik cuts an upload or a gRPC stream after 60 s.
ports:
  web: &patient
    transport:
      respondingTimeouts: {readTimeout: 24h}
  websecure: *patient

# liveroute reads routes' activity from these, on port 9100.
metrics:
  prometheus: {entryPoint: metrics, addServicesLabels: true}

# Without a default certificate, Traefik makes an RSA key at every change. It reads
# this one only if `namespaces` and `labelSelector`, where you set them, cover it.
tlsStore:
  default:
    defaultCertificate:
      secretName: traefik-default-certificate

deployment:
  replicas: 2
  # /ping passes before a new replica has any route. This path is itself an IngressRoute, below.
  readinessPath: /routes-loaded
  # A replica that is being replaced goes on serving until no load balancer sends to it.
  lifecycle:
    preStop:
      sleep: {seconds: 10}

providers:
  kubernetesCRD:
    # Otherwise one destination without pods takes its whole route down.
    allowEmptyServices: true
    # Turn this on for LIVEROUTE_TARGET_DOMAINS.
    allowExternalNameServices: false

# The chart fills in these templates, so they follow your other values. Helm replaces
# a list whole: if you have extraObjects of your own, add them here.
extraObjects:
  # Every port under `ports` is open, but for the API's. liveroute needs the entry points too, to confirm routes by traffic.
  - |
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata:
      name: traefik-api
      namespace: {{ include "traefik.namespace" . }}
    spec:
      podSelector:
        matchLabels: {app.kubernetes.io/name: traefik}
      policyTypes: [Ingress]
      ingress:
        - ports:
            {{- range $name, $port := omit .Values.ports "traefik" }}
            {{- if $port }}
            - {protocol: {{ $port.protocol | default "TCP" }}, port: {{ $port.containerPort | default $port.port }}}
            {{- if dig "http3" "enabled" false $port }}
            - {protocol: UDP, port: {{ $port.containerPort | default $port.port }}}
            {{- end }}
            {{- end }}
            {{- end }}
        - ports:
            - {protocol: TCP, port: {{ .Values.ports.traefik.port }}}
          from:
            # liveroute's own namespace.
            - namespaceSelector:
                matchLabels: {kubernetes.io/metadata.name: liveroute}
              podSelector:
                matchLabels: {serving.knative.dev/service: liveroute}

  # The readiness route. It is in a namespace that Traefik watches, has the labels and the class that
  # Traefik selects, and leads to /ping by a redirect, since naming another provider may be forbidden.
  - |
    {{- $crd := .Values.providers.kubernetesCRD }}
    {{- $namespace := include "traefik.namespace" . }}
    {{- if and $crd.namespaces (not (has $namespace $crd.namespaces)) }}{{ $namespace = first $crd.namespaces }}{{ end }}
    {{- $labels := dict }}
    {{- range regexFindAll `[^,(]+(\([^)]*\))?` (default "" $crd.labelSelector) -1 }}
      {{- $words := regexFindAll `[\w./-]+` . -1 }}
      {{- if contains "!" . | or (regexMatch `\snotin\b` .) | not }}
        {{- $_ := set $labels (first $words) (ternary "" (last $words) (eq (len $words) 1)) }}
      {{- end }}
    {{- end }}
    {{- $name := printf "%s-routes-loaded" .Release.Name }}
    {{- $metadata := dict "name" $name "namespace" $namespace "labels" $labels }}
    {{- with $crd.ingressClass }}{{ $_ := set $metadata "annotations" (dict "kubernetes.io/ingress.class" .) }}{{ end }}
    apiVersion: traefik.io/v1alpha1
    kind: IngressRoute
    metadata: {{ toJson $metadata }}
    spec:
      {{- if and $crd.ingressClass (semverCompare ">=3.7.0-0" (include "traefik.proxyVersion" .)) }}
      ingressClassName: {{ $crd.ingressClass }}
      {{- end }}
      entryPoints: [traefik]
      routes:
        - kind: Rule
          match: Path(`/routes-loaded`)
          middlewares: [{name: {{ $name }}}]
          services: [{kind: TraefikService, name: {{ $name }}}]
    ---
    apiVersion: traefik.io/v1alpha1
    kind: Middleware
    metadata: {{ toJson $metadata }}
    spec:
      redirectRegex: {regex: /routes-loaded$, replacement: /ping}
    ---
    apiVersion: traefik.io/v1alpha1
    kind: TraefikService
    metadata: {{ toJson $metadata }}
    spec:
      weighted: {services: []}
