apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    liveroute.dev/record: '{"format":4,"tenant":"default","stamp":"0001-01-01T00:00:00Z","deleted":{"last":{"id":"","path":"/gone","class":"default","status":{"origin":"api"}},"expires":"0001-01-01T00:00:00Z"}}'
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/deleted: "true"
    liveroute.dev/id: h00000000000000000000000
    liveroute.dev/tenant: default
  name: lr-h00000000000000000000000
  namespace: team
spec:
  hostnames:
  - deleted.liveroute.invalid
  rules:
  - matches:
    - path:
        type: Exact
        value: /.liveroute/deleted
