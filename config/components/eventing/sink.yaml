# The chart names the sink itself. Here Knative does, in a second revision.
apiVersion: sources.knative.dev/v1
kind: SinkBinding
metadata:
  name: liveroute
  namespace: liveroute
spec:
  subject: {apiVersion: serving.knative.dev/v1, kind: Service, name: liveroute}
  sink:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: liveroute}
