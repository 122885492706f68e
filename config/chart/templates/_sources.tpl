{{/* The ApiServerSources that are on, as YAML. Only a record is sent whole: other objects may hold users' environments. */}}
{{- define "liveroute.sources" -}}
{{- $ours := dict "app.kubernetes.io/managed-by" "liveroute" }}
{{- if include "liveroute.watchesAll" . }}{{ $_ := set $ours "liveroute.dev/tenant" "default" }}{{ end }}
# Tells of the records that the garbage collector took. Only the whole object says which route it was.
records:
  mode: Resource
  resources:
  {{- $kinds := dict }}
  {{- range include "liveroute.classes" . | fromJson }}
    {{- if .gateway }}
      {{- $_ := set $kinds "gateway.networking.k8s.io/v1" (list "HTTPRoute" "TLSRoute") }}
    {{- else }}
      {{- $_ := set $kinds "traefik.io/v1alpha1" (list "IngressRoute" "IngressRouteTCP") }}
    {{- end }}
  {{- end }}
  {{- range $apiVersion, $pair := $kinds }}{{ range $pair }}
    - {apiVersion: {{ $apiVersion }}, kind: {{ . }}, selector: {matchLabels: {{ toJson $ours }}}}
  {{- end }}{{ end }}
{{- if .Values.dask.enabled }}
dask:
  mode: Reference
  resources:
    - {apiVersion: gateway.dask.org/v1alpha1, kind: DaskCluster}
{{- end }}
{{- if .Values.services.enabled }}
services:
  mode: Reference
  resources:
    - {apiVersion: v1, kind: Service, selector: {matchExpressions: [{key: app.kubernetes.io/managed-by, operator: NotIn, values: [liveroute]}]}}
    # The function labels a Service that waits for its first pod, and Kubernetes passes that on to these.
    - {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, selector: {matchExpressions: [{key: liveroute.dev/waiting, operator: Exists}]}}
{{- end }}
# Tells of pods that have finished. The function labels those that have routes, so no other wakes it.
pods:
  mode: Reference
  resources:
    - {apiVersion: v1, kind: Pod, selector: {matchExpressions: [{key: liveroute.dev/pod, operator: Exists}]}}
{{- end }}
