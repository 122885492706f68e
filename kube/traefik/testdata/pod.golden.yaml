apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  annotations:
    liveroute.dev/record: '{"format":4,"tenant":"default","stamp":"0001-01-01T00:00:00Z","active":{"id":"one","route":{"path":"/user/ada","protocol":"http","target":"10.0.0.7:8888","namespace":"team","class":"default","errorPage":{"target":"http://10.0.0.2:8081","path":"/hub/error/503"},"data":{"user":"ada"}},"origin":"jupyterhub","source":"/user/ada","owner":{"apiVersion":"v1","kind":"Pod","name":"ada","uid":"ada-uid"},"backends":[{"suffix":"ada","port":8888,"scheme":"http","sharedTransport":"for-pods","weight":1,"pod":{"name":"ada","uid":"ada-uid"},"podIP":"10.0.0.7"}],"errorPage":{"suffix":"hub","port":8081,"scheme":"http","sharedTransport":"for-pods","pod":{"name":"hub","uid":"hub-uid"},"podIP":"10.0.0.2"},"middlewares":"steps","kit":"badge","vetted":true,"passes503":true}}'
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/claim: 02b67399c7e0b1eccd80e028
    liveroute.dev/id: h0241448d1c2eb978bda6206
    liveroute.dev/path: user.ada
    liveroute.dev/source: 2a9a7ca2b9b16dad945e69e3
    liveroute.dev/tenant: default
    liveroute.dev/user: ada
  name: lr-h0241448d1c2eb978bda6206
  namespace: team
  ownerReferences:
  - apiVersion: v1
    kind: Pod
    name: ada
    uid: ada-uid
spec:
  entryPoints:
  - web
  routes:
  - kind: Rule
    match: Path("/user/ada") || PathPrefix("/user/ada/") /* liveroute default/h0241448d1c2eb978bda6206
      one */
    middlewares:
    - name: lr-h0241448d1c2eb978bda6206-steps-badge
    - name: lr-h0241448d1c2eb978bda6206-steps-errors
    priority: 17
    services:
    - name: lr-h0241448d1c2eb978bda6206-ada
      nativeLB: false
      port: 8888
      scheme: http
      serversTransport: for-pods
      weight: 1
  - kind: Rule
    match: Path("/user/ada") || PathPrefix("/user/ada/") /* liveroute default/h0241448d1c2eb978bda6206
      one spare 0 */
    middlewares:
    - name: lr-h0241448d1c2eb978bda6206-steps-badge
    priority: 16
    services:
    - name: lr-h0241448d1c2eb978bda6206-ada
      nativeLB: false
      port: 8888
      scheme: http
      serversTransport: for-pods
      weight: 1
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h0241448d1c2eb978bda6206
  name: lr-h0241448d1c2eb978bda6206-steps-badge
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h0241448d1c2eb978bda6206
    uid: ""
spec:
  redirectRegex:
    regex: ^[^?]*\?liveroute-probe=[\w-]+$
    replacement: /.liveroute/h0241448d1c2eb978bda6206/one
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h0241448d1c2eb978bda6206
  name: lr-h0241448d1c2eb978bda6206-steps-errors
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h0241448d1c2eb978bda6206
    uid: ""
spec:
  errors:
    query: /hub/error/503?url={url}
    service:
      name: lr-h0241448d1c2eb978bda6206-hub
      nativeLB: false
      port: 8081
      scheme: http
      serversTransport: for-pods
    status:
    - "502"
    - "504"
    statusRewrites:
      502-504: 503
---
apiVersion: traefik.io/v1alpha1
kind: ServersTransport
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/shared: ServersTransport
    liveroute.dev/tenant: ""
  name: for-pods
  namespace: team
spec:
  forwardingTimeouts:
    dialTimeout: 800ms
  maxIdleConnsPerHost: 200
---
apiVersion: v1
kind: Endpoints
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h0241448d1c2eb978bda6206
  name: lr-h0241448d1c2eb978bda6206-ada
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h0241448d1c2eb978bda6206
    uid: ""
---
apiVersion: v1
kind: Endpoints
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h0241448d1c2eb978bda6206
  name: lr-h0241448d1c2eb978bda6206-hub
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h0241448d1c2eb978bda6206
    uid: ""
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h0241448d1c2eb978bda6206
  name: lr-h0241448d1c2eb978bda6206-ada
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h0241448d1c2eb978bda6206
    uid: ""
spec:
  clusterIP: None
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: backend
    port: 8888
    protocol: TCP
    targetPort: 8888
  selector:
    liveroute.dev/pod: ada-uid
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h0241448d1c2eb978bda6206
  name: lr-h0241448d1c2eb978bda6206-hub
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h0241448d1c2eb978bda6206
    uid: ""
spec:
  clusterIP: None
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: backend
    port: 8081
    protocol: TCP
    targetPort: 8081
  selector:
    liveroute.dev/pod: hub-uid
  type: ClusterIP
status:
  loadBalancer: {}
