{{- $own := list .Release.Namespace }}
{{- $suffix := include "liveroute.suffix" . }}
{{- $watched := include "liveroute.namespaces" . | fromJsonArray }}
{{- $routed := list }}
{{- range include "liveroute.tenants" . | fromJson }}{{ $routed = concat $routed (include "liveroute.named" .namespaces | fromJsonArray) }}{{ end }}
{{- $edges := list }}
{{- $readsNeighbours := false }}
{{- range include "liveroute.classes" . | fromJson }}
  {{- if or .gateway (eq (.confirm | default "") "traffic") }}{{ $readsNeighbours = true }}{{ end }}
  {{- if .gateway }}
    {{- range compact (list .gateway .gatewayService) }}{{ $edges = append $edges (splitList "/" . | first) }}{{ end }}
  {{- else if and .traefikService (not .traefikAPI) }}
    {{- $edges = append $edges (splitList "/" .traefikService | first) }}
  {{- end }}
{{- end }}

{{- /* The namespaces in which each role of roles.yaml is bound. */}}
{{- $bound := dict "routes" $routed "traefik" $edges "self" $own "notes" $own "token-review" list }}
{{- if $readsNeighbours }}{{ $_ := set $bound "neighbours" list }}{{ end }}
{{- if include "liveroute.config" . }}{{ $_ := set $bound "claims" $own }}{{ end }}
{{- if .Values.eventing.enabled }}{{ $_ := merge $bound (dict "eventing" $own "watch-records" $watched) }}{{ end }}
{{- if .Values.dask.enabled }}{{ $_ := merge $bound (dict "dask" $watched "watch-dask" $watched) }}{{ end }}
{{- if .Values.services.enabled }}{{ $_ := merge $bound (dict "annotate" $watched "watch-services" $watched) }}{{ end }}

{{- /* Those that are also bound in all namespaces. */}}
{{- $everywhere := list "token-review" "neighbours" }}
{{- if .Values.allNamespaces }}{{ $everywhere = append $everywhere "routes" }}{{ end }}
{{- if include "liveroute.watchesAll" . }}
  {{- $everywhere = concat $everywhere (list "watch-records" "dask" "watch-dask" "annotate" "watch-services") }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: liveroute
  namespace: {{ .Release.Namespace | quote }}
{{- $rules := .Files.Get "roles.yaml" | fromYaml }}
{{- range $role, $namespaces := $bound }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-{{ $role }}{{ $suffix }}
rules:
  {{- get $rules $role | toYaml | nindent 2 }}
{{- range has $role $everywhere | ternary (append $namespaces "") $namespaces | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not . }}Cluster{{ end }}RoleBinding
metadata:
  name: liveroute-{{ $role }}{{ $suffix }}
  {{- with . }}
  namespace: {{ quote . }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-{{ $role }}{{ $suffix }}}
subjects:
  - {kind: ServiceAccount, name: {{ ternary "liveroute-source" "liveroute" (hasPrefix "watch-" $role) }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- end }}
