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
      # The command repeats a sweep for 10 minutes, and only then says what is left.
      activeDeadlineSeconds: 720
      # The retries outlast a first install, in which the function may come after the Job.
      {{- include "liveroute.sweepPod" (dict "args" (list "sweep" "--retries=20") "Values" .Values "Release" .Release) | nindent 6 }}
---
{{- /* Each new image gets a Job of its own. As a hook, it would hold Helm up, and could fail the release. */}}
{{- $pod := include "liveroute.sweepPod" (dict "args" (list "sweep" "--retries=20" "--after-upgrade") "Values" .Values "Release" .Release) }}
# Brings the routes that an earlier version stored up to date.
apiVersion: batch/v1
kind: Job
metadata:
  name: liveroute-upgrade-{{ sha256sum $pod | trunc 10 }}
  namespace: {{ .Release.Namespace | quote }}
spec:
  backoffLimit: 6
  {{- nindent 2 $pod }}
