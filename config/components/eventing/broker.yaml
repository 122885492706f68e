apiVersion: eventing.knative.dev/v1
kind: Broker
metadata:
  name: liveroute
  namespace: liveroute
spec:
  # For each Trigger that has no delivery of its own. The default broker answers a sender only when
  # all subscribers have, so a dead one must be given up within the 10 s that the function waits.
  delivery:
    retry: 2
    backoffPolicy: exponential
    backoffDelay: PT0.1S
    timeout: PT3S
    deadLetterSink:
      ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: dead-letters}
---
# Takes what could not be delivered. It keeps nothing: add a Trigger that stores or alerts.
apiVersion: eventing.knative.dev/v1
kind: Broker
metadata:
  name: dead-letters
  namespace: liveroute
spec:
  delivery:
    retry: 1
    backoffPolicy: exponential
    backoffDelay: PT0.1S
    timeout: PT3S
---
apiVersion: sources.knative.dev/v1
kind: SinkBinding
metadata:
  name: liveroute
  namespace: liveroute
spec:
  subject: {apiVersion: serving.knative.dev/v1, kind: Service, name: liveroute}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
# No Trigger may bring the function its own events. The retries span less than
# the hour for which a delete is remembered.
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: requests
  namespace: liveroute
spec:
  broker: liveroute
  filters:
    - prefix: {type: route.request.}
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: liveroute}
    audience: liveroute
  delivery:
    retry: 10
    backoffPolicy: exponential
    backoffDelay: PT0.5S
    deadLetterSink:
      ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: dead-letters}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: lifecycle
  namespace: liveroute
spec:
  broker: liveroute
  filters:
    - prefix: {type: dev.knative.apiserver.}
    # Of a record, only the end is news.
    - any:
        - not: {any: [{prefix: {kind: IngressRoute}}, {exact: {kind: HTTPRoute}}, {exact: {kind: TLSRoute}}]}
        - suffix: {type: .delete}
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: liveroute}
    audience: liveroute
  delivery:
    retry: 10
    backoffPolicy: exponential
    backoffDelay: PT0.5S
    deadLetterSink:
      ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: dead-letters}
