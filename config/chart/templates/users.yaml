{{- $everyone := list }}
{{- range $name, $tenant := include "liveroute.tenants" . | fromJson }}
---
# Whoever may ask for this account's tokens acts as the tenant. It has no rights in Kubernetes.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: liveroute-as-{{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
{{- with $tenant.users }}
{{- $everyone = concat $everyone . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: liveroute-as-{{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
rules:
  - {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [liveroute-as-{{ $name }}], verbs: [create]}
  - {apiGroups: [serving.knative.dev], resources: [services], verbs: [get, list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-as-{{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: liveroute-as-{{ $name }}}
subjects: {{ toJson . }}
{{- end }}
{{- end }}
{{- with $everyone }}
{{- $name := printf "liveroute-wake%s" (include "liveroute.suffix" $) }}
---
# Only a request to Knative's activator wakes the function.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ $.Values.knativeServingNamespace | quote }}
rules:
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ $.Values.knativeServingNamespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: {{ uniq . | toJson }}
{{- end }}
