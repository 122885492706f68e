{{- if not .Values.existingSecret }}
apiVersion: v1
kind: Secret
metadata:
  name: liveroute
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    # Callers have copies of these tokens, so they outlast a reinstall, and a move to existingSecret.
    helm.sh/resource-policy: keep
data: {{ include "liveroute.tokens" . }}
{{- end }}
