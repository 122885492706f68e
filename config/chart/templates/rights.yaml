{{- $own := list .Release.Namespace }}
{{- $suffix := include "liveroute.suffix" . }}
{{- $watched := include "liveroute.namespaces" . | fromJsonArray }}
{{- $routed := list }}
{{- range include "liveroute.tenants" . | fromJson }}{{ $routed = concat $routed .namespaces }}{{ end }}
{{- $edges := list }}
{{- range merge (deepCopy .Values.classes) (dict "default" (deepCopy .Values.settings)) }}
  {{- if and .traefikService (not .traefikAPI) }}{{ $edges = append $edges (splitList "/" .traefikService | first) }}{{ end }}
{{- end }}

{{- /* The namespaces in which each role of roles.yaml is bound. */}}
{{- $bound := dict "routes" $routed "traefik" $edges "self" $own "token-review" list }}
{{- if include "liveroute.config" . }}{{ $_ := set $bound "claims" $own }}{{ end }}
{{- if .Values.eventing.enabled }}{{ $_ := merge $bound (dict "eventing" $own "watch-records" $watched) }}{{ end }}
{{- if or .Values.jupyterhub.enabled .Values.jupyterhub.broker }}{{ $_ := set $bound "warn" $routed }}{{ end }}
{{- if .Values.dask.enabled }}{{ $_ := merge $bound (dict "dask" $watched "watch-dask" $watched) }}{{ end }}
{{- if .Values.services.enabled }}{{ $_ := merge $bound (dict "annotate" $watched "watch-services" $watched) }}{{ end }}
{{- if .Values.pods.enabled }}{{ $_ := merge $bound (dict "label-pods" $watched "watch-pods" $watched) }}{{ end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: liveroute
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: liveroute-token-review{{ $suffix }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-token-review{{ $suffix }}}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: {{ .Release.Namespace | quote }}}
{{- $rules := .Files.Get "roles.yaml" | fromYaml }}
{{- range $role, $namespaces := $bound }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: liveroute-{{ $role }}{{ $suffix }}
rules:
  {{- get $rules $role | toYaml | nindent 2 }}
{{- range uniq $namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-{{ $role }}{{ $suffix }}
  namespace: {{ quote . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-{{ $role }}{{ $suffix }}}
subjects:
  - {kind: ServiceAccount, name: {{ ternary "liveroute-source" "liveroute" (hasPrefix "watch-" $role) }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- end }}
