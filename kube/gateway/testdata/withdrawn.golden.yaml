apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    liveroute.dev/record: '{"format":4,"tenant":"default","stamp":"0001-01-01T00:00:00Z","active":{"id":"one","route":{"path":"/docs","protocol":"http","namespace":"team","class":"default"},"origin":"","output":"gateway","backends":[{"suffix":"web","service":"web","port":80,"scheme":"http","weight":1}],"harm":"it
      takes a neighbour''s requests"}}'
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/claim: 02b67399c7e0b1eccd80e028
    liveroute.dev/id: h9feed2d4ff2c2232ab689f3
    liveroute.dev/path: docs
    liveroute.dev/source: 6e340b9cffb37a989ca544e6
    liveroute.dev/tenant: default
  name: lr-h9feed2d4ff2c2232ab689f3
  namespace: team
spec:
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: web
      port: 80
      weight: 1
    filters:
    - responseHeaderModifier:
        set:
        - name: X-Liveroute-Revision
          value: one
      type: ResponseHeaderModifier
    matches:
    - path:
        type: PathPrefix
        value: /docs
    timeouts:
      request: 0s
  - filters:
    - requestRedirect:
        hostname: one.badge.liveroute.invalid
        statusCode: 302
      type: RequestRedirect
    matches:
    - path:
        type: Exact
        value: /.liveroute/c3b8a5bc5435b09a13d63614
