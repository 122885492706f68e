{{- if .Values.eventing.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: liveroute-source
  namespace: {{ .Release.Namespace | quote }}
{{- range $name, $source := include "liveroute.sources" . | fromYaml }}
---
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
spec:
  serviceAccountName: liveroute-source
  {{- if include "liveroute.watchesAll" $ }}
  namespaceSelector: {}
  {{- else }}
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: {{ include "liveroute.namespaces" $ }}}
  {{- end }}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
  {{- toYaml $source | nindent 2 }}
{{- end }}
{{- end }}
