{{- if .Values.eventing.enabled }}
{{- /* dead-letters takes what could not be delivered. It keeps nothing, unless a Trigger stores or alerts. */}}
{{- $deadLetters := dict "deadLetterSink" (dict "ref" (dict "apiVersion" "eventing.knative.dev/v1" "kind" "Broker" "name" "dead-letters")) }}
{{- $deliveries := dict
  "liveroute" (merge (deepCopy .Values.eventing.delivery) $deadLetters)
  "dead-letters" (dict "retry" 1 "backoffPolicy" "exponential" "backoffDelay" "PT0.1S" "timeout" "PT3S") }}
{{- range $name, $delivery := $deliveries }}
---
apiVersion: eventing.knative.dev/v1
kind: Broker
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- with $.Values.eventing.brokerClass }}
  annotations:
    eventing.knative.dev/broker.class: {{ quote . }}
  {{- end }}
spec:
  {{- with $.Values.eventing.brokerConfig }}
  config: {{ toJson . }}
  {{- end }}
  delivery: {{ toJson $delivery }}
{{- end }}

{{- /* No Trigger may bring the function its own events. The retries span less than the hour for which a delete is remembered. */}}
{{- range list "requests" "lifecycle" }}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: {{ . }}
  namespace: {{ $.Release.Namespace | quote }}
spec:
  broker: liveroute
  filters:
    {{- if eq . "requests" }}
    - prefix: {type: route.request.}
    {{- else }}
    - prefix: {type: dev.knative.apiserver.}
    # Of a record, only the end is news.
    - any:
        - not: {any: [{prefix: {kind: IngressRoute}}, {exact: {kind: HTTPRoute}}, {exact: {kind: TLSRoute}}]}
        - suffix: {type: .delete}
    {{- end }}
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: liveroute}
    {{- if $.Values.eventing.oidc }}
    audience: {{ include "liveroute.audience" $ }}
    {{- else }}
    {{- $token := get (include "liveroute.tokens" $ | fromJson) "event-token" | b64dec | splitList "," | first | trim }}
    {{- if not (regexMatch `^\S+$` $token) }}
      {{- fail "without eventing.oidc, the Triggers hold the event token, so Helm must be able to read one from the key event-token of existingSecret" }}
    {{- end }}
    uri: /?access_token={{ urlquery $token }}
    {{- end }}
  delivery: {{ merge (dict "retry" 10 "backoffPolicy" "exponential" "backoffDelay" "PT0.5S") $deadLetters | toJson }}
{{- end }}

{{- range $type, $description := dict
  "route.request.add" "Asks for a route to be added or replaced."
  "route.request.delete" "Asks for a route to be deleted."
  "route.ready" "Every replica of the proxy serves the route."
  "route.lost" "A route that was ready is not."
  "route.deleted" "No replica of the proxy serves the route."
  "route.failed" "A request was refused for good." }}
---
apiVersion: eventing.knative.dev/v1beta2
kind: EventType
metadata:
  name: {{ $type }}
  namespace: {{ $.Release.Namespace | quote }}
spec:
  type: {{ $type }}
  description: {{ $description }}
  schema: "{{ include "liveroute.url" $ }}/openapi.json#/components/schemas/{{ $type }}"
  reference: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
{{- end }}
{{- end }}
