{{- if .Values.jupyterhub.broker }}
{{- $hub := include "liveroute.namespaces" . | fromJsonArray | first }}
apiVersion: v1
kind: Service
metadata:
  name: hub-outcomes
  namespace: {{ quote $hub }}
spec:
  selector: {app: jupyterhub, component: hub}
  # The Hub adds its own route while it starts.
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 80, targetPort: 8082}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: hub-outcomes
  namespace: {{ .Release.Namespace | quote }}
spec:
  broker: liveroute
  filters:
    - exact: {correlationid: jupyterhub}
    - not:
        prefix: {type: route.request.}
  subscriber:
    uri: http://hub-outcomes.{{ $hub }}.svc.{{ .Values.clusterDomain }}/
{{- end }}
