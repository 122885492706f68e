{{- /* Whoever may post a request acts as the tenant default, and whoever may post route.ready can make it false. So each sender gets only its own types. */}}
{{- if and .Values.eventing.enabled .Values.eventing.oidc }}
{{- $namespace := .Release.Namespace }}
{{- $senders := .Values.eventing.senders }}
{{- if .Values.jupyterhub.broker }}{{ $senders = append $senders (printf "%s/hub" (include "liveroute.namespaces" . | fromJsonArray | first)) }}{{ end }}
{{- with $senders }}
apiVersion: eventing.knative.dev/v1alpha1
kind: EventPolicy
metadata:
  name: requests
  namespace: {{ quote $namespace }}
spec:
  to:
    - ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
  from:
    {{- range . }}
    - sub: {{ ternary . (printf "%s/%s" $namespace .) (contains "/" .) | replace "/" ":" | printf "system:serviceaccount:%s" | quote }}
    {{- end }}
  filters:
    - prefix: {type: route.request.}
{{- end }}
---
apiVersion: eventing.knative.dev/v1alpha1
kind: EventPolicy
metadata:
  name: outcomes
  namespace: {{ quote $namespace }}
spec:
  to:
    - ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
  from:
    - sub: system:serviceaccount:{{ $namespace }}:liveroute
    # The broker posts a reply as the Trigger that received it. A ref would wait
    # for the Trigger, which waits for the Broker, which waits for this policy.
    - sub: system:serviceaccount:{{ $namespace }}:requests-oidc-eventing.knative.dev-trigger
  filters:
    - any:
        # The echoes are what the doctor sends round. The function only notes their arrival.
        {{- range list "route.ready" "route.deleted" "route.failed" "route.request.echo" "dev.knative.apiserver.echo" }}
        - exact: {type: {{ . }}}
        {{- end }}
---
apiVersion: eventing.knative.dev/v1alpha1
kind: EventPolicy
metadata:
  name: lifecycle
  namespace: {{ quote $namespace }}
spec:
  to:
    - ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
  from:
    {{- if include "liveroute.watchesAll" . }}
    - sub: system:serviceaccount:{{ $namespace }}:liveroute-source
    {{- else }}
    {{- range $name, $_ := include "liveroute.sources" . | fromYaml }}
    - ref: {apiVersion: sources.knative.dev/v1, kind: ApiServerSource, name: {{ $name }}}
    {{- end }}
    {{- end }}
  filters:
    - prefix: {type: dev.knative.apiserver.}
{{- end }}
