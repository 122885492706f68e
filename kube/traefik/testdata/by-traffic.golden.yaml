apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  annotations:
    kubernetes.io/ingress.class: edge
    liveroute.dev/record: '{"format":4,"tenant":"default","stamp":"0001-01-01T00:00:00Z","active":{"id":"one","route":{"path":"/%7Bx%7D","protocol":"http","namespace":"team","class":"default","errorPage":{"target":"192.0.2.2:80","path":"/"},"probe":{"path":"/"}},"origin":"","dialect":"mixed","backends":[{"suffix":"address","ip":"192.0.2.1","port":80,"scheme":"http","weight":1}],"errorPage":{"suffix":"page","ip":"192.0.2.2","port":80,"scheme":"http","sharesService":true},"middlewares":"steps","kit":"full"},"fromClass":{"labels":["team"],"annotations":["note"]}}'
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/claim: 02b67399c7e0b1eccd80e028
    liveroute.dev/id: h278017f65eb4f2bd741170b
    liveroute.dev/path: x
    liveroute.dev/source: 6e340b9cffb37a989ca544e6
    liveroute.dev/tenant: default
    team: a
  name: lr-h278017f65eb4f2bd741170b
  namespace: team
spec:
  entryPoints:
  - websecure
  - internal
  routes:
  - kind: Rule
    match: ((Path("/{x}") || PathPrefix("/{x}/")) && PathRegexp("^")) && !Query("liveroute-probe",
      "one-active-rank") /* liveroute default/h278017f65eb4f2bd741170b one */
    middlewares:
    - name: lr-h278017f65eb4f2bd741170b-steps-badge
    - name: login@file
    - name: lr-h278017f65eb4f2bd741170b-steps-errors
    - name: lr-h278017f65eb4f2bd741170b-steps-headers
    priority: 16
    services:
    - name: lr-h278017f65eb4f2bd741170b-address
      nativeLB: false
      port: 80
      scheme: http
      weight: 1
    syntax: v3
  - kind: Rule
    match: ((Path("/{x}") || PathPrefix("/{x}/")) && PathRegexp("^")) && Query("liveroute-probe",
      "one-active") /* liveroute default/h278017f65eb4f2bd741170b one trial */
    middlewares:
    - name: lr-h278017f65eb4f2bd741170b-steps-badge
    - name: login@file
    - name: lr-h278017f65eb4f2bd741170b-steps-errors
    - name: lr-h278017f65eb4f2bd741170b-steps-headers
    priority: 1073741824
    services:
    - name: lr-h278017f65eb4f2bd741170b-address
      nativeLB: false
      port: 80
      scheme: http
      weight: 1
    syntax: v3
  - kind: Rule
    match: ((Path("/{x}") || PathPrefix("/{x}/")) && PathRegexp("^")) && Query("liveroute-probe",
      "one-active-rank") /* liveroute default/h278017f65eb4f2bd741170b one trial */
    middlewares:
    - name: lr-h278017f65eb4f2bd741170b-steps-badge
    - name: login@file
    - name: lr-h278017f65eb4f2bd741170b-steps-errors
    - name: lr-h278017f65eb4f2bd741170b-steps-headers
    priority: 15
    services:
    - name: lr-h278017f65eb4f2bd741170b-address
      nativeLB: false
      port: 80
      scheme: http
      weight: 1
    syntax: v3
  - kind: Rule
    match: ((Path("/{x}") || PathPrefix("/{x}/")) && PathRegexp("^")) && Query("liveroute-probe",
      "one-active-servers-0") /* liveroute default/h278017f65eb4f2bd741170b one trial
      */
    priority: 1073741824
    services:
    - name: lr-h278017f65eb4f2bd741170b-address
      nativeLB: false
      port: 80
      scheme: http
      serversTransport: lr-h278017f65eb4f2bd741170b-steps-dead-end
      sticky:
        cookie:
          name: one-active-servers-0
      weight: 1
    syntax: v3
  tls:
    secretName: shop-tls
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
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    endpointslice.kubernetes.io/managed-by: liveroute.dev
    kubernetes.io/service-name: lr-h278017f65eb4f2bd741170b-address
    liveroute.dev/id: h278017f65eb4f2bd741170b
    team: a
  name: lr-h278017f65eb4f2bd741170b-address
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h278017f65eb4f2bd741170b
    uid: ""
ports:
- name: backend
  port: 80
  protocol: TCP
---
addressType: IPv4
apiVersion: discovery.k8s.io/v1
endpoints:
- addresses:
  - 192.0.2.2
  conditions:
    ready: true
    serving: true
kind: EndpointSlice
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    endpointslice.kubernetes.io/managed-by: liveroute.dev
    kubernetes.io/service-name: lr-h278017f65eb4f2bd741170b-address
    liveroute.dev/id: h278017f65eb4f2bd741170b
    team: a
  name: lr-h278017f65eb4f2bd741170b-page
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h278017f65eb4f2bd741170b
    uid: ""
ports:
- name: error-page
  port: 80
  protocol: TCP
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h278017f65eb4f2bd741170b
    team: a
  name: lr-h278017f65eb4f2bd741170b-steps-badge
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h278017f65eb4f2bd741170b
    uid: ""
spec:
  redirectRegex:
    regex: ^[^?]*\?liveroute-probe=[\w-]+$
    replacement: /.liveroute/h278017f65eb4f2bd741170b/one
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h278017f65eb4f2bd741170b
    team: a
  name: lr-h278017f65eb4f2bd741170b-steps-errors
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h278017f65eb4f2bd741170b
    uid: ""
spec:
  errors:
    query: /?url={url}
    service:
      name: lr-h278017f65eb4f2bd741170b-address
      nativeLB: false
      port: error-page
      scheme: http
    status:
    - 502-504
    statusRewrites:
      502-504: 503
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h278017f65eb4f2bd741170b
    team: a
  name: lr-h278017f65eb4f2bd741170b-steps-headers
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h278017f65eb4f2bd741170b
    uid: ""
spec:
  headers:
    customResponseHeaders:
      X-Liveroute-Revision: one
---
apiVersion: traefik.io/v1alpha1
kind: ServersTransport
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h278017f65eb4f2bd741170b
    team: a
  name: lr-h278017f65eb4f2bd741170b-steps-dead-end
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h278017f65eb4f2bd741170b
    uid: ""
spec:
  forwardingTimeouts:
    dialTimeout: 1ns
---
apiVersion: v1
kind: Endpoints
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    endpointslice.kubernetes.io/skip-mirror: "true"
    liveroute.dev/id: h278017f65eb4f2bd741170b
    team: a
  name: lr-h278017f65eb4f2bd741170b-address
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h278017f65eb4f2bd741170b
    uid: ""
subsets:
- addresses:
  - ip: 192.0.2.1
  ports:
  - name: backend
    port: 80
    protocol: TCP
- addresses:
  - ip: 192.0.2.2
  ports:
  - name: error-page
    port: 80
    protocol: TCP
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h278017f65eb4f2bd741170b
    team: a
  name: lr-h278017f65eb4f2bd741170b-address
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h278017f65eb4f2bd741170b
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
  - name: error-page
    port: 81
    protocol: TCP
    targetPort: 80
  type: ClusterIP
status:
  loadBalancer: {}
