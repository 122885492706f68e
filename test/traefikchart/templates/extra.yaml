{{- define "traefik.namespace" }}{{ .Release.Namespace }}{{ end }}
{{- define "traefik.proxyVersion" }}{{ .Values.version | default "v3.6.12" }}{{ end }}
{{- range .Values.extraObjects }}
---
{{ tpl . $ }}
{{- end }}
