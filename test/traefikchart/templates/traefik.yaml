{{- $crd := .Values.providers.kubernetesCRD }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: traefik}
{{- range $crd.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: traefik, namespace: {{ . }}}
rules:
  - {apiGroups: ["", discovery.k8s.io], resources: [services, endpointslices, secrets, configmaps], verbs: [get, list, watch]}
  - {apiGroups: [traefik.io], resources: ["*"], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: traefik, namespace: {{ . }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: traefik}
subjects: [{kind: ServiceAccount, name: traefik, namespace: {{ $.Release.Namespace }}}]
{{- end }}
---
# A second TLSStore named default would take the certificate from the cluster's own Traefik, so this one's is in a file.
{{- $certificate := genSelfSignedCert "default.example" nil nil 1 }}
apiVersion: v1
kind: Secret
metadata: {name: traefik}
stringData:
  tls.yaml: {{ dict "certFile" $certificate.Cert "keyFile" $certificate.Key | dict "defaultCertificate" | dict "default" | dict "stores" | dict "tls" | toJson | quote }}
---
apiVersion: v1
kind: Service
metadata:
  name: traefik
  {{- if .Values.providers.kubernetesGateway.enabled }}
  labels: {gateway.networking.k8s.io/gateway-name: traefik}
  {{- end }}
spec:
  selector: {app.kubernetes.io/name: traefik}
  ports: [{name: web, port: 80, targetPort: 8000}, {name: websecure, port: 443, targetPort: 8443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: traefik}
spec:
  replicas: {{ .Values.deployment.replicas }}
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  selector: {matchLabels: {app.kubernetes.io/name: traefik}}
  template:
    metadata: {labels: {app.kubernetes.io/name: traefik}}
    spec:
      serviceAccountName: traefik
      terminationGracePeriodSeconds: 60
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: certificate, secret: {secretName: traefik}}]
      containers:
        - name: traefik
          image: {{ quote .Values.image }}
          args:
            {{- range $name, $port := .Values.ports }}
            - --entrypoints.{{ $name }}.address=:{{ $port.port }}
            {{- with dig "transport" "respondingTimeouts" "readTimeout" "" $port }}
            - --entrypoints.{{ $name }}.transport.respondingtimeouts.readtimeout={{ . }}
            {{- end }}
            {{- end }}
            - --metrics.prometheus.entrypoint={{ .Values.metrics.prometheus.entryPoint }}
            - --api.insecure={{ .Values.api.insecure }}
            - --api.dashboard={{ .Values.api.dashboard }}
            - --ping=true
            - --providers.file.filename=/certificate/tls.yaml
            - --providers.file.watch=false
            {{- if .Values.providers.kubernetesGateway.enabled }}
            - --providers.kubernetesgateway=true
            {{- end }}
            {{- if $crd.enabled }}
            - --providers.kubernetescrd.namespaces={{ join "," $crd.namespaces }}
            - --providers.kubernetescrd.ingressclass={{ $crd.ingressClass }}
            - --providers.kubernetescrd.allowemptyservices={{ $crd.allowEmptyServices }}
            - --providers.kubernetescrd.disableclusterscoperesources=true
            {{- end }}
            - --global.checknewversion=false
            - --global.sendanonymoususage=false
            {{- toYaml .Values.additionalArguments | nindent 12 }}
          lifecycle: {{ toJson .Values.deployment.lifecycle }}
          readinessProbe: {httpGet: {path: {{ .Values.deployment.readinessPath }}, port: 8080}, periodSeconds: 1, timeoutSeconds: 5}
          volumeMounts: [{name: certificate, mountPath: /certificate}]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
