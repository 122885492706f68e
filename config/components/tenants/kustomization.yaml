# For several tenants or classes. Edit config.yaml, bind liveroute-routes in each
# tenant's namespace and liveroute-traefik in each class's, and put the tokens
# in the Secret liveroute-tenants.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
# The name's hash gives each change of the file a new revision.
configMapGenerator:
  - name: liveroute-config
    namespace: liveroute
    files: [config.yaml]
configurations:
  - references.yaml
patches:
  - target: {group: serving.knative.dev, kind: Service, name: liveroute}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: LIVEROUTE_CONFIG, value: /config/config.yaml}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: config, mountPath: /config, readOnly: true}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: tokens, mountPath: /secrets, readOnly: true}
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: config, configMap: {name: liveroute-config}}
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: tokens, secret: {secretName: liveroute-tenants}}
      # Knative's own limit is blind to tenants, so one of them could use it up. LIVEROUTE_MAX_REQUESTS is not.
      - op: replace
        path: /spec/template/spec/containerConcurrency
        value: 0
      - op: add
        path: /spec/template/metadata/annotations/autoscaling.knative.dev~1target
        value: "100"
