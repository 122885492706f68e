{{- if .Values.monitoring.enabled }}
# It scrapes the pods themselves. A request through Knative would keep the function awake.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: liveroute
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson .Values.monitoring.labels }}
spec:
  selector:
    matchLabels: {serving.knative.dev/service: liveroute}
  podMetricsEndpoints:
    # An instance stays for a minute after its last request.
    - {port: user-port, path: /metrics, interval: 15s}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: liveroute
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson .Values.monitoring.labels }}
spec:
  groups:
    {{- $rules := .Files.Get "alerts.yaml" | replace `namespace="liveroute"` (printf "namespace=%q" .Release.Namespace) | fromYaml }}
    {{- range $rules.groups }}
    {{- if or (ne .name "liveroute-jupyterhub") $.Values.jupyterhub.enabled $.Values.jupyterhub.broker }}
    - {{ toJson . }}
    {{- end }}
    {{- end }}
{{- end }}
