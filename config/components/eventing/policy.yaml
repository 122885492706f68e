# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: eventing.knative.dev/v1alpha1
kind: EventPolicy
metadata:
  name: requests
  namespace: "liveroute"
spec:
  to:
    - ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
  from:
    - sub: "system:serviceaccount:liveroute:route-requester"
  filters:
    - prefix: {type: route.request.}
---
apiVersion: eventing.knative.dev/v1alpha1
kind: EventPolicy
metadata:
  name: outcomes
  namespace: "liveroute"
spec:
  to:
    - ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
  from:
    - sub: system:serviceaccount:liveroute:liveroute
    # The broker posts a reply as the Trigger that received it. A ref would wait
    # for the Trigger, which waits for the Broker, which waits for this policy.
    - sub: system:serviceaccount:liveroute:requests-oidc-eventing.knative.dev-trigger
  filters:
    - any:
        # The echoes are what the doctor sends round. The function only notes their arrival.
        - exact: {type: route.ready}
        - exact: {type: route.deleted}
        - exact: {type: route.failed}
        - exact: {type: route.request.echo}
        - exact: {type: dev.knative.apiserver.echo}
---
apiVersion: eventing.knative.dev/v1alpha1
kind: EventPolicy
metadata:
  name: lifecycle
  namespace: "liveroute"
spec:
  to:
    - ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
  from:
    - ref: {apiVersion: sources.knative.dev/v1, kind: ApiServerSource, name: pods}
    - ref: {apiVersion: sources.knative.dev/v1, kind: ApiServerSource, name: records}
  filters:
    - prefix: {type: dev.knative.apiserver.}
