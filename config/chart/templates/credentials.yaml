{{- /* As a hook, the Secret is no part of the release, so a rollback cannot bring a token back. It is written only to add or drop a key. */}}
{{- $existing := lookup "v1" "Secret" .Release.Namespace "liveroute" }}
{{- $tokens := include "liveroute.tokens" . }}
{{- if and (not .Values.existingSecret) (ne $tokens (toJson $existing.data)) }}
apiVersion: v1
kind: Secret
metadata:
  name: liveroute
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
    # A release that still has the Secret in its manifest would delete it in the upgrade.
    helm.sh/resource-policy: keep
data: {{ $tokens }}
{{- end }}
