# For Knative Eventing without OIDC; list it after eventing. Triggers then carry
# the event token, which replaces the placeholder below as you apply them.
#
# No EventPolicy is enforced without OIDC: any pod that can reach Knative's
# broker ingress can add and delete routes.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Trigger, name: requests|lifecycle}
    patch: |
      - op: remove
        path: /spec/subscriber/audience
      - op: add
        path: /spec/subscriber/uri
        value: /?access_token=YOUR-EVENT-TOKEN
  - target: {kind: EventPolicy}
    patch: |
      $patch: delete
      apiVersion: eventing.knative.dev/v1alpha1
      kind: EventPolicy
      metadata: {name: any}
