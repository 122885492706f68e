apiVersion: batch/v1
kind: CronJob
metadata:
  name: liveroute-sweep
  namespace: {{ .Release.Namespace | quote }}
spec:
  schedule: {{ quote .Values.sweep.schedule }}
  {{- if .Values.sweep.suspend }}
  suspend: true
  {{- end }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 600
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          {{- include "liveroute.pullSecrets" . | nindent 10 }}
          containers:
            - name: sweep
              # The retries outlast a first install, in which the function may come after the Job.
              args: [sweep, --retries=20]
              env:
                - name: LIVEROUTE_URL
                  value: {{ include "liveroute.url" . }}
                - name: LIVEROUTE_TOKEN
                  valueFrom:
                    secretKeyRef: {name: {{ include "liveroute.secret" . }}, key: sweep-token}
              {{- include "liveroute.commandLine" . | nindent 14 }}
