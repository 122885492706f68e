# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: eventing.knative.dev/v1
kind: Broker
metadata:
  name: dead-letters
  namespace: "liveroute"
spec:
  delivery: {"backoffDelay":"PT0.1S","backoffPolicy":"exponential","retry":1,"timeout":"PT3S"}
---
apiVersion: eventing.knative.dev/v1
kind: Broker
metadata:
  name: liveroute
  namespace: "liveroute"
spec:
  delivery: {"backoffDelay":"PT0.1S","backoffPolicy":"exponential","deadLetterSink":{"ref":{"apiVersion":"eventing.knative.dev/v1","kind":"Broker","name":"dead-letters"}},"retry":2,"timeout":"PT3S"}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: requests
  namespace: "liveroute"
spec:
  broker: liveroute
  filters:
    - prefix: {type: route.request.}
  subscriber:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: liveroute}
    audience: "liveroute"
  delivery: {"backoffDelay":"PT0.5S","backoffPolicy":"exponential","deadLetterSink":{"ref":{"apiVersion":"eventing.knative.dev/v1","kind":"Broker","name":"dead-letters"}},"retry":10}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: lifecycle
  namespace: "liveroute"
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
    audience: "liveroute"
  delivery: {"backoffDelay":"PT0.5S","backoffPolicy":"exponential","deadLetterSink":{"ref":{"apiVersion":"eventing.knative.dev/v1","kind":"Broker","name":"dead-letters"}},"retry":10}
