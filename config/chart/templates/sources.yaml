{{- if .Values.eventing.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: liveroute-source
  namespace: {{ .Release.Namespace | quote }}
{{- $sources := include "liveroute.sources" . | fromYaml }}
{{- if include "liveroute.watchesAll" . }}
---
# Knative restarts an ApiServerSource for all namespaces whenever one comes or goes, and it loses events then. This takes their place.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: liveroute-source
  namespace: {{ .Release.Namespace | quote }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: liveroute-source}
  template:
    metadata:
      labels: {app.kubernetes.io/name: liveroute-source}
    spec:
      serviceAccountName: liveroute-source
      {{- include "liveroute.pullSecrets" . | nindent 6 }}
      {{- include "liveroute.placement" .Values.function | nindent 6 }}
      containers:
        - name: source
          image: {{ include "liveroute.image" . | quote }}
          args: [source, {{ toJson $sources | quote }}]
          env:
            - {name: K_SINK, value: {{ include "liveroute.brokerURL" . | quote }}}
            {{- with .Values.settings.sinkCACerts }}
            - {name: K_CA_CERTS, value: {{ quote . }}}
            {{- end }}
          resources: {{ toJson .Values.function.resources }}
          securityContext:
            {{- include "liveroute.securityContext" . | nindent 12 }}
          {{- if .Values.eventing.oidc }}
          volumeMounts: [{name: oidc, mountPath: /oidc, readOnly: true}]
      volumes:
        {{- include "liveroute.oidcVolume" . | nindent 8 }}
          {{- end }}
{{- $sources = dict }}
{{- end }}
{{- range $name, $source := $sources }}
---
apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
spec:
  serviceAccountName: liveroute-source
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: {{ include "liveroute.namespaces" $ }}}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
  {{- toYaml $source | nindent 2 }}
{{- end }}
{{- end }}
