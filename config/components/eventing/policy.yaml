# Whoever may post a request to the broker acts as its tenant, and whoever may
# post route.ready can make it false. So each sender gets only its own types.
apiVersion: eventing.knative.dev/v1alpha1
kind: EventPolicy
metadata:
  name: requests
  namespace: liveroute
spec:
  to:
    - ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
  from:
    # Name your own senders here.
    - sub: system:serviceaccount:liveroute:route-requester
  filters:
    - prefix: {type: route.request.}
---
apiVersion: eventing.knative.dev/v1alpha1
kind: EventPolicy
metadata:
  name: outcomes
  namespace: liveroute
spec:
  to:
    - ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
  from:
    - ref: {apiVersion: sources.knative.dev/v1, kind: SinkBinding, name: liveroute}
    # The broker posts a reply as the Trigger that received it. A ref would wait
    # for the Trigger, which waits for the Broker, which waits for this policy.
    - sub: system:serviceaccount:liveroute:requests-oidc-eventing.knative.dev-trigger
  filters:
    - any:
        - exact: {type: route.ready}
        - exact: {type: route.deleted}
        - exact: {type: route.failed}
        # What the doctor sends round. The function does nothing for them but note their arrival.
        - exact: {type: route.request.echo}
        - exact: {type: dev.knative.apiserver.echo}
---
apiVersion: eventing.knative.dev/v1alpha1
kind: EventPolicy
metadata:
  name: lifecycle
  namespace: liveroute
spec:
  to:
    - ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
  from:
    - ref: {apiVersion: sources.knative.dev/v1, kind: ApiServerSource, name: records}
    - ref: {apiVersion: sources.knative.dev/v1, kind: ApiServerSource, name: pods}
  filters:
    - prefix: {type: dev.knative.apiserver.}
