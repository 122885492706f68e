{{- range $name, $_ := include "liveroute.tenants" . | fromJson }}
---
apiVersion: v1
kind: Pod
metadata:
  name: liveroute-doctor-{{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  annotations:
    helm.sh/hook: test
    # It stays until the next test, so that `helm test --logs` can show its findings.
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  restartPolicy: Never
  serviceAccountName: liveroute-as-{{ $name }}
  automountServiceAccountToken: false
  {{- include "liveroute.pullSecrets" $ | nindent 2 }}
  {{- include "liveroute.placement" $.Values.sweep | nindent 2 }}
  containers:
    - name: doctor
      args: [doctor, --url={{ include "liveroute.url" $ }}, --token-file=/identity/token, --retries=8]
      volumeMounts:
        - {name: identity, mountPath: /identity, readOnly: true}
      {{- include "liveroute.commandLine" $ | nindent 6 }}
  volumes:
    - name: identity
      projected:
        sources:
          - serviceAccountToken: {path: token, audience: {{ include "liveroute.audience" $ }}}
{{- end }}
