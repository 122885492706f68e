# Tells kustomize where a Knative Service names a ConfigMap.
nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - {group: serving.knative.dev, kind: Service, path: spec/template/spec/volumes/configMap/name}
