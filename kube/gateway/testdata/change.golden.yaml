apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    liveroute.dev/record: '{"format":4,"tenant":"default","stamp":"0001-01-01T00:00:00Z","active":{"id":"one","route":{"host":"shop.example","path":"/app","protocol":"http","namespace":"team","class":"default","stripPrefix":true,"index":"/home"},"origin":"","output":"gateway","backends":[{"suffix":"web","service":"web","port":80,"scheme":"http","path":"/v2","weight":1}]},"staged":{"id":"two","route":{"host":"shop.example","path":"/app","protocol":"http","namespace":"team","class":"default","probe":{"path":"/healthz"}},"origin":"","output":"gateway","backends":[{"suffix":"blue","selector":{"app":"blue"},"port":80,"scheme":"h2c","weight":3},{"suffix":"address","ip":"192.0.2.1","port":80,"scheme":"http","weight":1}]},"fromClass":{"labels":["team"]}}'
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/claim: e24f1d65b2dd9d2c88852084
    liveroute.dev/host: shop.example
    liveroute.dev/id: h71e2d044dbb24e54aca0895
    liveroute.dev/path: app
    liveroute.dev/source: 6e340b9cffb37a989ca544e6
    liveroute.dev/tenant: default
    team: a
  name: lr-h71e2d044dbb24e54aca0895
  namespace: team
spec:
  hostnames:
  - shop.example
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: public
    namespace: edge
    sectionName: https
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
    - requestHeaderModifier:
        set:
        - name: X-Forwarded-Prefix
          value: /app
        - name: X-Forwarded-Context
          value: /app
      type: RequestHeaderModifier
    - type: URLRewrite
      urlRewrite:
        path:
          replacePrefixMatch: /v2
          type: ReplacePrefixMatch
    matches:
    - path:
        type: PathPrefix
        value: /app
    timeouts:
      request: 0s
  - filters:
    - requestRedirect:
        path:
          replaceFullPath: /app/home
          type: ReplaceFullPath
        port: 8443
        scheme: https
        statusCode: 302
      type: RequestRedirect
    matches:
    - path:
        type: Exact
        value: /app
    - path:
        type: Exact
        value: /app/
  - filters:
    - requestRedirect:
        hostname: one.two.badge.liveroute.invalid
        statusCode: 302
      type: RequestRedirect
    matches:
    - path:
        type: Exact
        value: /.liveroute/33a37e5caa2304f9ff3870b0
  - backendRefs:
    - group: ""
      kind: Service
      name: lr-h71e2d044dbb24e54aca0895-blue
      port: 80
      weight: 1
    filters:
    - responseHeaderModifier:
        set:
        - name: X-Liveroute-Revision
          value: two
      type: ResponseHeaderModifier
    - type: URLRewrite
      urlRewrite:
        path:
          replaceFullPath: /app/healthz
          type: ReplaceFullPath
    matches:
    - path:
        type: Exact
        value: /.liveroute/c30d4d31ffffd7f7dc2a6f15
  - backendRefs:
    - group: ""
      kind: Service
      name: lr-h71e2d044dbb24e54aca0895-address
      port: 80
      weight: 1
    filters:
    - responseHeaderModifier:
        set:
        - name: X-Liveroute-Revision
          value: two
      type: ResponseHeaderModifier
    - type: URLRewrite
      urlRewrite:
        path:
          replaceFullPath: /app/healthz
          type: ReplaceFullPath
    matches:
    - path:
        type: Exact
        value: /.liveroute/1707d0448e06ee886dbb870c
---
addressType: IPv4
apiVersion: discovery.k8s.io/v1
endpoints:
- addresses:
  - 192.0.2.1
  conditions:
    ready: true
    serving: true
kind: EndpointSlice
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    endpointslice.kubernetes.io/managed-by: liveroute.dev
    kubernetes.io/service-name: lr-h71e2d044dbb24e54aca0895-address
    liveroute.dev/id: h71e2d044dbb24e54aca0895
    team: a
  name: lr-h71e2d044dbb24e54aca0895-address
  namespace: team
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    controller: true
    kind: HTTPRoute
    name: lr-h71e2d044dbb24e54aca0895
    uid: ""
ports:
- name: backend
  port: 80
  protocol: TCP
---
apiVersion: v1
kind: Endpoints
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    endpointslice.kubernetes.io/skip-mirror: "true"
    liveroute.dev/id: h71e2d044dbb24e54aca0895
    team: a
  name: lr-h71e2d044dbb24e54aca0895-address
  namespace: team
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    controller: true
    kind: HTTPRoute
    name: lr-h71e2d044dbb24e54aca0895
    uid: ""
subsets:
- addresses:
  - ip: 192.0.2.1
  ports:
  - name: backend
    port: 80
    protocol: TCP
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h71e2d044dbb24e54aca0895
    team: a
  name: lr-h71e2d044dbb24e54aca0895-address
  namespace: team
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    controller: true
    kind: HTTPRoute
    name: lr-h71e2d044dbb24e54aca0895
    uid: ""
spec:
  clusterIP: None
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: backend
    port: 80
    protocol: TCP
    targetPort: 80
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h71e2d044dbb24e54aca0895
    team: a
  name: lr-h71e2d044dbb24e54aca0895-blue
  namespace: team
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    controller: true
    kind: HTTPRoute
    name: lr-h71e2d044dbb24e54aca0895
    uid: ""
spec:
  clusterIP: None
  ports:
  - appProtocol: kubernetes.io/h2c
    name: backend
    port: 80
    protocol: TCP
    targetPort: 80
  selector:
    app: blue
  type: ClusterIP
status:
  loadBalancer: {}
