{{- $config := include "liveroute.config" . }}
{{- /* Knative's own limit is blind to tenants, so one of them could use it up. */}}
{{- $shared := omit .Values.tenants "default" }}
{{- $oidc := and .Values.eventing.enabled .Values.eventing.oidc }}
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: liveroute
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: liveroute # by which the command line finds it
    networking.knative.dev/visibility: cluster-local
spec:
  template:
    metadata:
      annotations:
        autoscaling.knative.dev/min-scale: {{ quote .Values.function.minScale }}
        autoscaling.knative.dev/max-scale: {{ quote .Values.function.maxScale }}
        {{- if and $shared .Values.function.concurrency (not (hasKey .Values.function.annotations "autoscaling.knative.dev/target")) }}
        autoscaling.knative.dev/target: {{ quote .Values.function.concurrency }}
        {{- end }}
        {{- if $config }}
        # The file is part of the revision, so a mistake in it cannot stop the revision before from starting.
        liveroute.dev/config: |
          {{- nindent 10 $config }}
        {{- end }}
        {{- range $name, $value := .Values.function.annotations }}
        {{ quote $name }}: {{ quote $value }}
        {{- end }}
    spec:
      serviceAccountName: liveroute
      {{- include "liveroute.pullSecrets" . | nindent 6 }}
      {{- include "liveroute.placement" .Values.function | nindent 6 }}
      containerConcurrency: {{ if $shared }}0{{ else }}{{ .Values.function.concurrency }}{{ end }}
      timeoutSeconds: {{ .Values.function.timeoutSeconds }}
      containers:
        - image: {{ include "liveroute.image" . | quote }}
          env:
            {{- range $name, $value := include "liveroute.environment" . | fromJson }}
            - name: {{ $name }}
              value: {{ replace "$" "$$" $value | quote }}
            {{- end }}
            {{- range $name, $key := dict "TOKEN" "token" "SWEEP_TOKEN" "sweep-token" "EVENT_TOKEN" "event-token" }}
            - name: LIVEROUTE_{{ $name }}_FILE
              value: /tokens/{{ $key }}
            {{- end }}
          # Without periodSeconds, Knative polls this fast during a cold start.
          readinessProbe:
            httpGet: {path: /health/readiness}
          livenessProbe:
            httpGet: {path: /health/liveness}
          resources: {{ toJson .Values.function.resources }}
          securityContext:
            {{- include "liveroute.securityContext" . | nindent 12 }}
          volumeMounts:
            # A mounted Secret follows its changes, where a variable would need a restart.
            - {name: credentials, mountPath: /tokens, readOnly: true}
            {{- if $config }}
            - {name: config, mountPath: /config, readOnly: true}
            - {name: tokens, mountPath: /secrets, readOnly: true}
            {{- end }}
            {{- if $oidc }}
            - {name: oidc, mountPath: /oidc, readOnly: true}
            {{- end }}
      volumes:
        - {name: credentials, secret: {secretName: {{ include "liveroute.secret" . }}}}
        {{- if $config }}
        - name: config
          projected:
            sources:
              - downwardAPI:
                  items: [{path: config.yaml, fieldRef: {fieldPath: "metadata.annotations['liveroute.dev/config']"}}]
        - {name: tokens, secret: {secretName: {{ include "liveroute.secret" . }}}}
        {{- end }}
        {{- if $oidc }}
        {{- include "liveroute.oidcVolume" . | nindent 8 }}
        {{- end }}
