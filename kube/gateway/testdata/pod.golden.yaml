apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    liveroute.dev/record: '{"format":4,"tenant":"default","stamp":"0001-01-01T00:00:00Z","active":{"id":"one","route":{"path":"/user/j%C3%B6rg+x","protocol":"http","target":"10.0.0.7:443","namespace":"team","class":"default","data":{"user":"jörg"}},"origin":"","output":"gateway","owner":{"apiVersion":"v1","kind":"Pod","name":"ada","uid":"ada-uid"},"backends":[{"suffix":"ada","port":443,"scheme":"http","weight":1,"pod":{"name":"ada","uid":"ada-uid"},"podIP":"10.0.0.7"}],"hostname":"hub.example","only":["https"]}}'
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/claim: 02b67399c7e0b1eccd80e028
    liveroute.dev/id: h68860f8ca6d5cc23c877f22
    liveroute.dev/path: user.j_rg_x
    liveroute.dev/source: 6e340b9cffb37a989ca544e6
    liveroute.dev/tenant: default
    liveroute.dev/user: j_rg
  name: lr-h68860f8ca6d5cc23c877f22
  namespace: team
  ownerReferences:
  - apiVersion: v1
    kind: Pod
    name: ada
    uid: ada-uid
spec:
  hostnames:
  - hub.example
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
      name: lr-h68860f8ca6d5cc23c877f22-ada
      port: 443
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
        value: /user/j%C3%B6rg+x
    - path:
        type: PathPrefix
        value: /user/j%C3%B6rg%2Bx
    timeouts:
      request: 0s
  - backendRefs:
    - group: ""
      kind: Service
      name: lr-h68860f8ca6d5cc23c877f22-ada
      port: 443
      weight: 1
    filters:
    - responseHeaderModifier:
        set:
        - name: X-Liveroute-Revision
          value: one
      type: ResponseHeaderModifier
    matches:
    - path:
        type: RegularExpression
        value: /?^/user/j(ö|%C3%B6)rg(\x2B|%2B)x(/.*)?$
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
        value: /.liveroute/bfb471a6b044397aed1b9094
---
apiVersion: v1
kind: Endpoints
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h68860f8ca6d5cc23c877f22
  name: lr-h68860f8ca6d5cc23c877f22-ada
  namespace: team
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    controller: true
    kind: HTTPRoute
    name: lr-h68860f8ca6d5cc23c877f22
    uid: ""
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h68860f8ca6d5cc23c877f22
  name: lr-h68860f8ca6d5cc23c877f22-ada
  namespace: team
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    controller: true
    kind: HTTPRoute
    name: lr-h68860f8ca6d5cc23c877f22
    uid: ""
spec:
  clusterIP: None
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - appProtocol: http
    name: backend
    port: 443
    protocol: TCP
    targetPort: 443
  selector:
    liveroute.dev/pod: ada-uid
  type: ClusterIP
status:
  loadBalancer: {}
