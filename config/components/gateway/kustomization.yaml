# Writes HTTPRoutes and TLSRoutes for a Gateway. List it after eventing, if you use that.
# Name your Gateway, the Service of its pods, and their namespace below.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../neighbours
patches:
  - target: {group: serving.knative.dev, kind: Service, name: liveroute}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: LIVEROUTE_GATEWAY, value: edge/public}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: LIVEROUTE_GATEWAY_SERVICE, value: edge/public-proxy}
  - target: {kind: RoleBinding, name: liveroute-traefik}
    patch: |
      - {op: replace, path: /metadata/namespace, value: edge}
  - target: {kind: ApiServerSource, name: records}
    patch: |
      - op: replace
        path: /spec/resources
        value:
          - {apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, selector: {matchLabels: {app.kubernetes.io/managed-by: liveroute}}}
          - {apiVersion: gateway.networking.k8s.io/v1, kind: TLSRoute, selector: {matchLabels: {app.kubernetes.io/managed-by: liveroute}}}
