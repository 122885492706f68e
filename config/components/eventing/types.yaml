# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: eventing.knative.dev/v1beta2
kind: EventType
metadata:
  name: route.deleted
  namespace: "liveroute"
spec:
  type: route.deleted
  description: No replica of the proxy serves the route.
  schema: "http://liveroute.liveroute.svc.cluster.local/openapi.json#/components/schemas/route.deleted"
  reference: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
---
apiVersion: eventing.knative.dev/v1beta2
kind: EventType
metadata:
  name: route.failed
  namespace: "liveroute"
spec:
  type: route.failed
  description: A request was refused for good.
  schema: "http://liveroute.liveroute.svc.cluster.local/openapi.json#/components/schemas/route.failed"
  reference: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
---
apiVersion: eventing.knative.dev/v1beta2
kind: EventType
metadata:
  name: route.lost
  namespace: "liveroute"
spec:
  type: route.lost
  description: A route that was ready is not.
  schema: "http://liveroute.liveroute.svc.cluster.local/openapi.json#/components/schemas/route.lost"
  reference: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
---
apiVersion: eventing.knative.dev/v1beta2
kind: EventType
metadata:
  name: route.ready
  namespace: "liveroute"
spec:
  type: route.ready
  description: Every replica of the proxy serves the route.
  schema: "http://liveroute.liveroute.svc.cluster.local/openapi.json#/components/schemas/route.ready"
  reference: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
---
apiVersion: eventing.knative.dev/v1beta2
kind: EventType
metadata:
  name: route.request.add
  namespace: "liveroute"
spec:
  type: route.request.add
  description: Asks for a route to be added or replaced.
  schema: "http://liveroute.liveroute.svc.cluster.local/openapi.json#/components/schemas/route.request.add"
  reference: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
---
apiVersion: eventing.knative.dev/v1beta2
kind: EventType
metadata:
  name: route.request.delete
  namespace: "liveroute"
spec:
  type: route.request.delete
  description: Asks for a route to be deleted.
  schema: "http://liveroute.liveroute.svc.cluster.local/openapi.json#/components/schemas/route.request.delete"
  reference: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
