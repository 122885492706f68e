{{/* The function's variables as JSON, but for its tokens. */}}
{{- define "liveroute.environment" -}}
{{- $namespace := .Release.Namespace }}
{{- $settings := deepCopy .Values.settings }}
{{- if $settings.traefikAPI }}{{ $_ := unset $settings "traefikService" }}{{ end }}
{{- with $settings.eventExtensions }}{{ $_ := set $settings "eventExtensions" (toJson (dict "extensions" .)) }}{{ end }}
{{- if .Values.eventing.enabled }}
  {{- $_ := set $settings "sink" (include "liveroute.brokerURL" .) }}
  {{- if not (hasKey $settings "allowSlowSink") }}{{ $_ := set $settings "allowSlowSink" true }}{{ end }}
  {{- if .Values.eventing.oidc }}
    {{- $accounts := $settings.serviceAccounts | default list }}
    {{- range list "requests" "lifecycle" }}{{ $accounts = append $accounts (printf "%s/%s-oidc-eventing.knative.dev-trigger" $namespace .) }}{{ end }}
    {{- $_ := set $settings "serviceAccounts" $accounts }}
  {{- end }}
{{- end }}

{{- $env := dict }}
{{- $variables := .Files.Get "variables.yaml" | fromYaml }}
{{- range $name, $value := $settings }}
  {{- if kindIs "map" $value }}
    {{- $pairs := list }}
    {{- range $k, $v := $value }}{{ $pairs = append $pairs (printf "%s=%v" $k $v) }}{{ end }}
    {{- $value = $pairs }}
  {{- else if kindIs "float64" $value }}
    {{- $value = int64 $value }}
  {{- end }}
  {{- $_ := set $env (get $variables $name) (join "," $value) }}
{{- end }}
{{- if include "liveroute.config" . }}
  {{- $_ := set $env "LIVEROUTE_CONFIG" "/config/config.yaml" }}
{{- else if .Values.namespaces }}
  {{- $_ := set $env "LIVEROUTE_NAMESPACE" (first .Values.namespaces) }}
{{- end }}
{{- toJson $env }}
{{- end }}
