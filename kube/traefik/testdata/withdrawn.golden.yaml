apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  annotations:
    liveroute.dev/record: '{"format":4,"tenant":"default","stamp":"0001-01-01T00:00:00Z","active":{"id":"one","route":{"path":"/docs","protocol":"http","namespace":"team","class":"default","index":"/start","errorPage":{"target":"hub","path":"/error"}},"origin":"","backends":[{"suffix":"web","service":"web","port":80,"scheme":"http","weight":1}],"errorPage":{"suffix":"hub","service":"hub","port":80,"scheme":"http","clusterIP":true},"middlewares":"steps","harm":"it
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
  routes: []
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h9feed2d4ff2c2232ab689f3
  name: lr-h9feed2d4ff2c2232ab689f3-steps-errors
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h9feed2d4ff2c2232ab689f3
    uid: ""
spec:
  errors:
    query: /error?url={url}
    service:
      name: hub
      nativeLB: true
      port: 80
      scheme: http
    status:
    - 502-504
    statusRewrites:
      502-504: 503
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h9feed2d4ff2c2232ab689f3
  name: lr-h9feed2d4ff2c2232ab689f3-steps-index
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h9feed2d4ff2c2232ab689f3
    uid: ""
spec:
  redirectRegex:
    regex: ^\w+://[^/]+((?:/[^/?]+){1})/?$
    replacement: ${1}/start
