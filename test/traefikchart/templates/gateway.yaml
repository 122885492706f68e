{{- if .Values.providers.kubernetesGateway.enabled }}
{{- $name := .Release.Namespace }}
{{- $certificate := genSelfSignedCert "*.apps.example" nil (list "*.apps.example") 1 }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $name }}}
rules:
  - {apiGroups: ["", discovery.k8s.io], resources: [namespaces, services, endpointslices, secrets, configmaps], verbs: [get, list, watch]}
  - {apiGroups: [gateway.networking.k8s.io], resources: ["*"], verbs: [get, list, watch, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ $name }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: traefik, namespace: {{ .Release.Namespace }}}]
---
apiVersion: v1
kind: Secret
metadata: {name: listener}
type: kubernetes.io/tls
stringData: {tls.crt: {{ quote $certificate.Cert }}, tls.key: {{ quote $certificate.Key }}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: {{ $name }}}
spec: {controllerName: traefik.io/gateway-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: traefik}
spec:
  gatewayClassName: {{ $name }}
  listeners:
    - {name: web, protocol: HTTP, port: 8000, hostname: "*.apps.example", allowedRoutes: {namespaces: {from: All}}}
    - {name: websecure, protocol: HTTPS, port: 8443, hostname: "*.apps.example", allowedRoutes: {namespaces: {from: All}}, tls: {certificateRefs: [{name: listener}]}}
{{- end }}
