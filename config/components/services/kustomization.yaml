# For annotated Services, such as Spark drivers', in the namespace spark. List it after eventing.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
  - source.yaml
patches:
  - target: {group: serving.knative.dev, kind: Service, name: liveroute}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: LIVEROUTE_NAMESPACE, value: spark}
  - target: {kind: ApiServerSource, name: records|pods}
    patch: |
      - op: add
        path: /spec/namespaceSelector/matchExpressions/0/values/-
        value: spark
  - target: {kind: EventPolicy, name: lifecycle}
    patch: |
      - op: add
        path: /spec/from/-
        value:
          ref: {apiVersion: sources.knative.dev/v1, kind: ApiServerSource, name: services}
