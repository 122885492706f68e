apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  annotations:
    liveroute.dev/record: '{"format":4,"tenant":"default","stamp":"0001-01-01T00:00:00Z","active":{"id":"one","route":{"host":"lab.example","path":"/","protocol":"http","target":"lab","namespace":"team","class":"default","allow":{"users":["ada+lab@example.org","bob"]}},"origin":"","backends":[{"suffix":"lab","service":"lab","port":80,"scheme":"http","weight":1}],"middlewares":"steps","kit":"badge","login":{"url":"http://sso.login.svc","shared":"for-login"}}}'
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/claim: 87d4e87366f4b8e8dc9beeb4
    liveroute.dev/host: lab.example
    liveroute.dev/id: h4e176f8cf0d3f9d28914a9d
    liveroute.dev/path: ""
    liveroute.dev/source: 6e340b9cffb37a989ca544e6
    liveroute.dev/tenant: default
  name: lr-h4e176f8cf0d3f9d28914a9d
  namespace: team
spec:
  entryPoints:
  - web
  routes:
  - kind: Rule
    match: Host("lab.example") && (PathPrefix("/")) /* liveroute default/h4e176f8cf0d3f9d28914a9d
      one */
    middlewares:
    - name: lr-h4e176f8cf0d3f9d28914a9d-steps-badge
    - name: for-login-sign-in-d47d85
    - name: for-login-no-skip
    - name: lr-h4e176f8cf0d3f9d28914a9d-steps-allow
    - name: for-login-admitted
    priority: 38
    services:
    - name: lab
      nativeLB: false
      port: 80
      scheme: http
      weight: 1
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h4e176f8cf0d3f9d28914a9d
  name: lr-h4e176f8cf0d3f9d28914a9d-steps-allow
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h4e176f8cf0d3f9d28914a9d
    uid: ""
spec:
  forwardAuth:
    address: http://sso.login.svc/oauth2/auth?allowed_emails=ada%2Blab%40example.org%2Cbob
    authRequestHeaders:
    - Accept
    - Authorization
    - Cookie
    authResponseHeadersRegex: (?im)^(x.auth.request.[egpu]|x.forwarded.(email|groups|user|preferred.username)|gap.auth)
    maxResponseBodySize: 1048576
    trustForwardHeader: true
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h4e176f8cf0d3f9d28914a9d
  name: lr-h4e176f8cf0d3f9d28914a9d-steps-badge
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h4e176f8cf0d3f9d28914a9d
    uid: ""
spec:
  redirectRegex:
    regex: ^[^?]*\?liveroute-probe=[\w-]+$
    replacement: /.liveroute/h4e176f8cf0d3f9d28914a9d/one
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/shared: Middleware
    liveroute.dev/tenant: ""
  name: for-login-admitted
  namespace: team
spec:
  headers:
    customRequestHeaders:
      Authorization: ""
      Cookie: ""
      X-Forwarded-Uri: ""
    customResponseHeaders:
      X-Liveroute-Admitted: "true"
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/shared: Middleware
    liveroute.dev/tenant: ""
  name: for-login-no-skip
  namespace: team
spec:
  headers:
    customRequestHeaders:
      X-Forwarded-For: ""
      X-Forwarded-Uri: /oauth2/auth
      X-Real-Ip: ""
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/shared: Middleware
    liveroute.dev/tenant: ""
  name: for-login-sign-in-d47d85
  namespace: team
spec:
  forwardAuth:
    address: http://sso.login.svc/
    authRequestHeaders:
    - Accept
    - Authorization
    - Cookie
    maxResponseBodySize: 1048576
    trustForwardHeader: true
