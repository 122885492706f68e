{{/* Objects outside the release's namespace say whose they are, unless it is the usual one. */}}
{{- define "liveroute.suffix" -}}
{{ if ne .Release.Namespace "liveroute" }}-for-{{ .Release.Namespace }}{{ end }}
{{- end }}

{{- define "liveroute.image" -}}
{{- $tag := required "set image.tag" .Values.image.tag -}}
{{ required "set image.repository" .Values.image.repository }}:{{ ternary (int64 $tag) $tag (kindIs "float64" $tag) }}
{{- end }}

{{- define "liveroute.url" -}}
http://liveroute.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end }}

{{/* A SinkBinding would add the sink only to a second revision, and the first would add routes without an event. */}}
{{- define "liveroute.brokerURL" -}}
{{ .Values.eventing.ingress | default (printf "http://broker-ingress.knative-eventing.svc.%s" .Values.clusterDomain) | trimSuffix "/" }}/{{ .Release.Namespace }}/liveroute
{{- end }}

{{- define "liveroute.oidcVolume" -}}
- name: oidc
  projected:
    sources:
      - serviceAccountToken: {path: token, expirationSeconds: 3600, audience: eventing.knative.dev/broker/{{ .Release.Namespace }}/liveroute}
{{- end }}

{{- define "liveroute.secret" -}}
{{ .Values.existingSecret | default "liveroute" | quote }}
{{- end }}

{{- define "liveroute.audience" -}}
{{ .Values.settings.oidcAudience | default "liveroute" | quote }}
{{- end }}

{{/* All tenants as JSON, each with its namespaces. */}}
{{- define "liveroute.tenants" -}}
{{- $default := dict "namespaces" (.Values.namespaces | default (list .Release.Namespace)) "users" .Values.users }}
{{- $tenants := merge (deepCopy .Values.tenants) (dict "default" $default) }}
{{- range $name, $tenant := $tenants }}
  {{- if not $tenant.namespaces }}{{ fail (printf "set tenants.%s.namespaces" $name) }}{{ end }}
{{- end }}
{{- toJson $tenants }}
{{- end }}

{{/* All classes as JSON. */}}
{{- define "liveroute.classes" -}}
{{ merge (deepCopy .Values.classes) (dict "default" (deepCopy .Values.settings)) | toJson }}
{{- end }}

{{/* A list of namespaces without its patterns, as JSON. */}}
{{- define "liveroute.named" -}}
{{- $named := list }}
{{- range . }}{{ if not (contains "*" .) }}{{ $named = append $named . }}{{ end }}{{ end }}
{{- toJson $named }}
{{- end }}

{{/* The namespaces that the tenant default names, as JSON. Events act as that tenant. */}}
{{- define "liveroute.namespaces" -}}
{{ include "liveroute.named" (include "liveroute.tenants" . | fromJson).default.namespaces }}
{{- end }}

{{/* Text if the tenant default has a pattern. No watch can select by one, so every namespace is then watched. */}}
{{- define "liveroute.watchesAll" -}}
{{ if contains "*" (join "," (include "liveroute.tenants" . | fromJson).default.namespaces) }}yes{{ end }}
{{- end }}

{{/* The file of tenants and classes, or nothing where variables can say it all. */}}
{{- define "liveroute.config" -}}
{{- if or .Values.tenants .Values.classes (gt (len .Values.namespaces) 1) }}
  {{- $tenants := dict }}
  {{- range $name, $tenant := include "liveroute.tenants" . | fromJson }}
    {{- $token := ternary dict (dict "tokenFile" (printf "/secrets/tenant-%s" $name)) (eq $name "default") }}
    {{- $_ := set $tenants $name (merge (omit $tenant "users") $token) }}
  {{- end }}
  {{- toYaml (dict "tenants" $tenants "classes" (merge (deepCopy .Values.classes) (dict "default" dict))) }}
{{- end }}
{{- end }}

{{/* The Secret's data as JSON. New tokens are drawn once, for all templates. */}}
{{- define "liveroute.tokens" -}}
{{- if not .Values._tokens }}
  {{- $data := (lookup "v1" "Secret" .Release.Namespace (.Values.existingSecret | default "liveroute")).data | default dict }}
  {{- if not .Values.existingSecret }}
    {{- $keys := list "token" "event-token" "sweep-token" }}
    {{- range without (keys .Values.tenants) "default" }}{{ $keys = append $keys (printf "tenant-%s" .) }}{{ end }}
    {{- /* The token of a tenant that is gone must not serve the next of its name. */}}
    {{- range keys $data }}{{ if and (hasPrefix "tenant-" .) (not (has . $keys)) }}{{ $_ := unset $data . }}{{ end }}{{ end }}
    {{- range $keys }}{{ $_ := set $data . (get $data . | default (randAlphaNum 43 | b64enc)) }}{{ end }}
  {{- end }}
  {{- $_ := set .Values "_tokens" $data }}
{{- end }}
{{- toJson .Values._tokens }}
{{- end }}

{{- define "liveroute.securityContext" -}}
runAsNonRoot: true
readOnlyRootFilesystem: true
allowPrivilegeEscalation: false
capabilities: {drop: [ALL]}
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "liveroute.pullSecrets" -}}
{{- with .Values.image.pullSecrets -}}
imagePullSecrets: [{{ range . }}{name: {{ quote . }}}, {{ end }}]
{{- end }}
{{- end }}

{{/* Where a pod runs, from the values function or sweep. */}}
{{- define "liveroute.placement" -}}
{{- range $name, $value := pick . "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{ $name }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* What the sweep's and the test's containers share. */}}
{{- define "liveroute.commandLine" -}}
image: {{ include "liveroute.image" . | quote }}
resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 128Mi}
securityContext:
  {{- include "liveroute.securityContext" . | nindent 2 }}
{{- end }}

{{/* The pod of a Job that asks for a sweep, with the arguments in .args. */}}
{{- define "liveroute.sweepPod" -}}
template:
  spec:
    restartPolicy: Never
    automountServiceAccountToken: false
    {{- include "liveroute.pullSecrets" . | nindent 4 }}
    {{- include "liveroute.placement" .Values.sweep | nindent 4 }}
    containers:
      - name: sweep
        args: {{ toJson .args }}
        env:
          - name: LIVEROUTE_URL
            value: {{ include "liveroute.url" . }}
          - name: LIVEROUTE_TOKEN
            valueFrom:
              secretKeyRef: {name: {{ include "liveroute.secret" . }}, key: sweep-token}
        {{- include "liveroute.commandLine" . | nindent 8 }}
{{- end }}
