{{- $needEventing := dict "dask.enabled" .Values.dask.enabled "services.enabled" .Values.services.enabled "jupyterhub.broker" .Values.jupyterhub.broker }}
{{- range $value, $on := $needEventing }}
  {{- if and $on (not $.Values.eventing.enabled) }}{{ fail (printf "%s needs eventing.enabled" $value) }}{{ end }}
{{- end }}
{{- range $name, $class := include "liveroute.classes" . | fromJson }}
  {{- $values := ternary "settings" (printf "classes.%s" $name) (eq $name "default") }}
  {{- if and $class.gatewayService (not $class.gateway) }}
    {{- fail (printf "%[1]s.gatewayService needs %[1]s.gateway too" $values) }}
  {{- else if not (or $class.gateway $class.traefikService $class.traefikAPI) }}
    {{- fail (printf "set %s.traefikService, to say where Traefik's replicas are" $values) }}
  {{- end }}
{{- end }}
{{- range $name, $tenant := .Values.tenants }}
  {{- range without ($tenant.classes | default list) "default" }}
    {{- if not (hasKey $.Values.classes .) }}{{ fail (printf "tenants.%s.classes names %s, which is not under classes" $name .) }}{{ end }}
  {{- end }}
  {{- range $field, $file := pick $tenant "tokenFile" "eventTokenFile" }}
    {{- if not (and (eq (dir $file) "/secrets") (or $.Values.existingSecret (hasKey (include "liveroute.tokens" $ | fromJson) (base $file)))) }}
      {{- fail (printf "tenants.%s.%s names no file that the function has; leave it out, or name a key of existingSecret as /secrets/KEY" $name $field) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- range $name, $tenant := include "liveroute.tenants" . | fromJson }}
  {{- if eq (include "liveroute.named" $tenant.namespaces) "[]" }}{{ fail (printf "the namespaces of the tenant %s need one that is not a pattern" $name) }}{{ end }}
  {{- if and (contains "*" (join "," $tenant.namespaces)) (not $.Values.allNamespaces) }}
    {{- fail (printf "the tenant %s has a pattern among its namespaces, which needs allNamespaces; docs/security.md says what that allows" $name) }}
  {{- end }}
{{- end }}
{{- if dig "default" "serviceAccounts" nil .Values.tenants }}
  {{- fail "move tenants.default.serviceAccounts to settings.serviceAccounts, since the chart adds its Triggers' accounts to that list" }}
{{- end }}
{{- if and .Values.eventing.enabled .Values.settings.sink }}
  {{- fail "with eventing.enabled the sink is the chart's Broker; leave settings.sink out, and subscribe with a Trigger" }}
{{- end }}
{{- if not (or .Values.eventing.ingress (has .Values.eventing.brokerClass (list "" "MTChannelBasedBroker"))) }}
  {{- fail "set eventing.ingress, to say where brokers of that class take events" }}
{{- end }}
{{- if and (kindIs "float64" .Values.image.tag) (gt (float64 .Values.image.tag) 1e15) }}
  {{- fail "put image.tag in quotes, since YAML reads it as a number" }}
{{- end }}
{{- /* Without this, Helm would only say that a RoleBinding's namespace is missing. */}}
{{- $edge := splitList "/" (.Values.settings.traefikService | default "") | first }}
{{- if and $edge (not (or .Values.settings.gateway .Values.settings.traefikAPI)) (ne $edge .Release.Namespace) (not (lookup "v1" "Namespace" "" $edge)) }}
  {{- range (lookup "v1" "Service" "" "").items }}
    {{- if and (eq (dig "metadata" "labels" "app.kubernetes.io/name" "" .) "traefik") (contains `"name":"web"` (toJson .spec.ports)) }}
      {{- $args := list }}
      {{- range (lookup "v1" "Pod" .metadata.namespace "").items }}
        {{- if eq (dig "metadata" "labels" "app.kubernetes.io/name" "" .) "traefik" }}{{ $args = (first .spec.containers).args | default list }}{{ end }}
      {{- end }}
      {{- $args = join " " $args | lower }}
      {{- $values := printf "traefikService: %s/%s" .metadata.namespace .metadata.name }}
      {{- if not (contains "--api.insecure=true" $args) }}{{ $values = print $values ", confirm: traffic" }}{{ end }}
      {{- if contains "--entrypoints.web.http.redirections." $args }}{{ $values = print $values ", entryPoints: [websecure]" }}{{ end }}
      {{- fail (printf "there is no namespace %s; for the Traefik of this cluster, use the chart values `settings: {%s}`" $edge $values) }}
    {{- end }}
  {{- end }}
{{- end }}
