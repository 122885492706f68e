# For dask-gateway's clusters in the namespace dask-gateway. List it after eventing.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
  - source.yaml
  - policy.yaml
patches:
  - target: {group: serving.knative.dev, kind: Service, name: liveroute}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: LIVEROUTE_NAMESPACE, value: dask-gateway}
      # The chart's own Traefik, which serves schedulers on the entry point web.
      - op: test
        path: /spec/template/spec/containers/0/env/0/name
        value: LIVEROUTE_TRAEFIK_SERVICE
      - op: replace
        path: /spec/template/spec/containers/0/env/0/value
        value: dask-gateway/traefik-dask-gateway
      - op: test
        path: /spec/template/spec/containers/0/env/4/name
        value: LIVEROUTE_TRAEFIK_METRICS_PORT
      - op: replace
        path: /spec/template/spec/containers/0/env/4/value
        value: "9000"
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: LIVEROUTE_TRAEFIK_API_PORT, value: "9000"}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: LIVEROUTE_PASSTHROUGH_ENTRYPOINTS, value: web}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: LIVEROUTE_LABELS, value: gateway.dask.org/instance=dask-gateway}
  - target: {kind: RoleBinding, name: liveroute-traefik}
    patch: |
      - {op: replace, path: /metadata/namespace, value: dask-gateway}
  - target: {kind: ApiServerSource, name: records|pods}
    patch: |
      - op: add
        path: /spec/namespaceSelector/matchExpressions/0/values/-
        value: dask-gateway
  - target: {kind: EventPolicy, name: lifecycle}
    patch: |
      - op: add
        path: /spec/from/-
        value:
          ref: {apiVersion: sources.knative.dev/v1, kind: ApiServerSource, name: dask}
