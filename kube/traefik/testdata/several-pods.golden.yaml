apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  annotations:
    liveroute.dev/record: '{"format":4,"tenant":"default","stamp":"0001-01-01T00:00:00Z","active":{"id":"one","route":{"path":"/","protocol":"http","namespace":"team","class":"default"},"origin":"","backends":[{"suffix":"ada","port":8888,"scheme":"http","weight":1,"pod":{"name":"ada","uid":"ada-uid"},"podIP":"fd00::7"},{"suffix":"bob","port":8888,"scheme":"http","weight":2,"pod":{"name":"bob","uid":"bob-uid"},"podIP":"10.0.0.8"}],"middlewares":"steps","kit":"badge","priority":4,"except":["HostRegexp(\"^shop\\\\.example$\")"]}}'
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/claim: 02b67399c7e0b1eccd80e028
    liveroute.dev/id: hb01bba93cddc12027222ded
    liveroute.dev/path: ""
    liveroute.dev/source: 6e340b9cffb37a989ca544e6
    liveroute.dev/tenant: default
  name: lr-hb01bba93cddc12027222ded
  namespace: team
spec:
  entryPoints:
  - web
  routes:
  - kind: Rule
    match: (PathPrefix("/")) && !HostRegexp("^shop\\.example$") /* liveroute default/hb01bba93cddc12027222ded
      one */
    middlewares:
    - name: lr-hb01bba93cddc12027222ded-steps-badge
    - name: lr-hb01bba93cddc12027222ded-steps-pod-0
    - name: lr-hb01bba93cddc12027222ded-steps-pod-1
    priority: 4
    services:
    - name: lr-hb01bba93cddc12027222ded-ada
      nativeLB: false
      port: 8888
      scheme: http
      weight: 1
    - name: lr-hb01bba93cddc12027222ded-bob
      nativeLB: false
      port: 8888
      scheme: http
      weight: 2
  - kind: Rule
    match: (PathPrefix("/")) && !HostRegexp("^shop\\.example$") /* liveroute default/hb01bba93cddc12027222ded
      one spare 0 */
    middlewares:
    - name: lr-hb01bba93cddc12027222ded-steps-badge
    - name: lr-hb01bba93cddc12027222ded-steps-pod-0
    priority: 3
    services:
    - name: lr-hb01bba93cddc12027222ded-ada
      nativeLB: false
      port: 8888
      scheme: http
      weight: 1
  - kind: Rule
    match: (PathPrefix("/")) && !HostRegexp("^shop\\.example$") /* liveroute default/hb01bba93cddc12027222ded
      one spare 1 */
    middlewares:
    - name: lr-hb01bba93cddc12027222ded-steps-badge
    - name: lr-hb01bba93cddc12027222ded-steps-pod-1
    priority: 3
    services:
    - name: lr-hb01bba93cddc12027222ded-bob
      nativeLB: false
      port: 8888
      scheme: http
      weight: 2
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: hb01bba93cddc12027222ded
  name: lr-hb01bba93cddc12027222ded-steps-badge
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-hb01bba93cddc12027222ded
    uid: ""
spec:
  redirectRegex:
    regex: ^[^?]*\?liveroute-probe=[\w-]+$
    replacement: /.liveroute/hb01bba93cddc12027222ded/one
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: hb01bba93cddc12027222ded
  name: lr-hb01bba93cddc12027222ded-steps-pod-0
  namespace: team
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: Pod
    name: ada
    uid: ada-uid
spec:
  chain: {}
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: hb01bba93cddc12027222ded
  name: lr-hb01bba93cddc12027222ded-steps-pod-1
  namespace: team
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: Pod
    name: bob
    uid: bob-uid
spec:
  chain: {}
---
apiVersion: v1
kind: Endpoints
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: hb01bba93cddc12027222ded
  name: lr-hb01bba93cddc12027222ded-ada
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-hb01bba93cddc12027222ded
    uid: ""
---
apiVersion: v1
kind: Endpoints
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: hb01bba93cddc12027222ded
  name: lr-hb01bba93cddc12027222ded-bob
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-hb01bba93cddc12027222ded
    uid: ""
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: hb01bba93cddc12027222ded
  name: lr-hb01bba93cddc12027222ded-ada
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-hb01bba93cddc12027222ded
    uid: ""
spec:
  clusterIP: None
  ipFamilies:
  - IPv6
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
    liveroute.dev/id: hb01bba93cddc12027222ded
  name: lr-hb01bba93cddc12027222ded-bob
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-hb01bba93cddc12027222ded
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
    liveroute.dev/pod: bob-uid
  type: ClusterIP
status:
  loadBalancer: {}
