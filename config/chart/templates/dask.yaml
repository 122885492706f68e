{{- if and .Values.dask.enabled .Values.dask.networkPolicy }}
{{- range include "liveroute.namespaces" . | fromJsonArray }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: traefik-api
  namespace: {{ quote . }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: dask-gateway, app.kubernetes.io/component: traefik}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8000}, {port: 8786}]
    - ports: [{port: 9000}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ $.Release.Namespace | quote }}}
          podSelector:
            matchLabels: {serving.knative.dev/service: liveroute}
{{- end }}
{{- end }}
