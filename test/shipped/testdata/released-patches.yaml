# An operator's kustomization, as the release's manual has it. The test fills in the path of config/base.
resources: [$BASE]
images: [{name: liveroute, newName: registry.example/liveroute, newTag: "1"}]
patches:
  - target: {group: serving.knative.dev, kind: Service, name: liveroute}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: LIVEROUTE_NAMESPACE, value: shop}}
      - {op: replace, path: /spec/template/spec/containers/0/env/0/value, value: edge/traefik}
      - {op: replace, path: /spec/template/spec/containers/0/env/4/value, value: "9000"}
  - target: {kind: RoleBinding, name: liveroute-traefik}
    patch: |
      - {op: replace, path: /metadata/namespace, value: edge}
