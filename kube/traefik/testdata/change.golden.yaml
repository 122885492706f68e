apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  annotations:
    liveroute.dev/record: '{"format":4,"tenant":"default","stamp":"0001-01-01T00:00:00Z","active":{"id":"one","route":{"host":"shop.example","path":"/a+b","protocol":"http","target":"https://web/v2","namespace":"team","class":"default","stripPrefix":true,"index":"/home"},"origin":"","dialect":"escaped","backends":[{"suffix":"web","service":"web","port":443,"portName":"tls","scheme":"https","path":"/v2","clientCertificate":"client","ca":"ca","serverName":"web","rootCAs":true,"weight":1}],"middlewares":"steps","entryPointTLS":{"options":["mutual@file"]},"kit":"badge","landing":"/home","classField":true},"staged":{"id":"two","route":{"host":"shop.example","path":"/a+b","protocol":"http","namespace":"team","class":"default","probe":{"path":"/healthz"},"sticky":true},"origin":"","dialect":"escaped","backends":[{"suffix":"blue","selector":{"app":"blue"},"port":80,"scheme":"h2c","weight":3},{"suffix":"outside","external":"db.example","port":443,"scheme":"https","ca":"ca","weight":1}],"middlewares":"later","entryPointTLS":{"options":["mutual@file"]},"kit":"badge","only":["websecure"],"classField":true},"fromClass":{"labels":["team"],"annotations":["note"]}}'
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/claim: e24f1d65b2dd9d2c88852084
    liveroute.dev/host: shop.example
    liveroute.dev/id: h547ae0235d4c07246a90a24
    liveroute.dev/path: a_b
    liveroute.dev/source: 6e340b9cffb37a989ca544e6
    liveroute.dev/tenant: default
    team: a
  name: lr-h547ae0235d4c07246a90a24
  namespace: team
spec:
  entryPoints:
  - websecure
  ingressClassName: edge
  routes:
  - kind: Rule
    match: Host("shop.example") && (Path("/a%2Bb") || PathPrefix("/a%2Bb/") || Path("/a+b")
      || PathPrefix("/a+b/")) /* liveroute default/h547ae0235d4c07246a90a24 one */
    middlewares:
    - name: lr-h547ae0235d4c07246a90a24-steps-badge
    - name: login@file
    - name: lr-h547ae0235d4c07246a90a24-steps-index
    - name: lr-h547ae0235d4c07246a90a24-steps-strip
    - name: lr-h547ae0235d4c07246a90a24-steps-prefix
    - name: lr-h547ae0235d4c07246a90a24-steps-headers
    priority: 42
    services:
    - name: web
      nativeLB: false
      port: tls
      scheme: https
      serversTransport: lr-h547ae0235d4c07246a90a24-web
      weight: 1
  - kind: Rule
    match: Path("/") && !Path("/") /* liveroute default/h547ae0235d4c07246a90a24 two
      staged */
    middlewares:
    - name: lr-h547ae0235d4c07246a90a24-later-badge
    - name: login@file
    - name: lr-h547ae0235d4c07246a90a24-later-headers
    priority: 42
    services:
    - kind: TraefikService
      name: lr-h547ae0235d4c07246a90a24-two-split
      port: 0
  - kind: Rule
    match: (Host("shop.example") && (Path("/a%2Bb") || PathPrefix("/a%2Bb/") || Path("/a+b")
      || PathPrefix("/a+b/"))) && Query("liveroute-probe", "two-staged-probe-0") /*
      liveroute default/h547ae0235d4c07246a90a24 two trial */
    middlewares:
    - name: login@file
    - name: lr-h547ae0235d4c07246a90a24-later-headers
    priority: 1073741824
    services:
    - name: lr-h547ae0235d4c07246a90a24-blue
      nativeLB: false
      port: 80
      scheme: h2c
      sticky:
        cookie:
          httpOnly: true
          name: lr-2f8e9918be59868ac9c71407
      weight: 3
  - kind: Rule
    match: (Host("shop.example") && (Path("/a%2Bb") || PathPrefix("/a%2Bb/") || Path("/a+b")
      || PathPrefix("/a+b/"))) && Query("liveroute-probe", "two-staged-probe-1") /*
      liveroute default/h547ae0235d4c07246a90a24 two trial */
    middlewares:
    - name: login@file
    - name: lr-h547ae0235d4c07246a90a24-later-headers
    priority: 1073741824
    services:
    - name: lr-h547ae0235d4c07246a90a24-outside
      nativeLB: false
      port: 443
      scheme: https
      serversTransport: lr-h547ae0235d4c07246a90a24-outside
      sticky:
        cookie:
          httpOnly: true
          name: lr-220fb9c3237260278c20a6c3
      weight: 1
  tls:
    options:
      name: mutual@file
    secretName: shop-tls
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h547ae0235d4c07246a90a24
    team: a
  name: lr-h547ae0235d4c07246a90a24-later-badge
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h547ae0235d4c07246a90a24
    uid: ""
spec:
  redirectRegex:
    regex: ^[^?]*\?liveroute-probe=[\w-]+$
    replacement: /.liveroute/h547ae0235d4c07246a90a24/two
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h547ae0235d4c07246a90a24
    team: a
  name: lr-h547ae0235d4c07246a90a24-later-headers
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h547ae0235d4c07246a90a24
    uid: ""
spec:
  headers:
    customResponseHeaders:
      X-Liveroute-Revision: two
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h547ae0235d4c07246a90a24
    team: a
  name: lr-h547ae0235d4c07246a90a24-steps-badge
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h547ae0235d4c07246a90a24
    uid: ""
spec:
  redirectRegex:
    regex: ^[^?]*\?liveroute-probe=[\w-]+$
    replacement: /.liveroute/h547ae0235d4c07246a90a24/one
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h547ae0235d4c07246a90a24
    team: a
  name: lr-h547ae0235d4c07246a90a24-steps-headers
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h547ae0235d4c07246a90a24
    uid: ""
spec:
  headers:
    customRequestHeaders:
      X-Forwarded-Context: /a+b
      X-Forwarded-Prefix: /a+b
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h547ae0235d4c07246a90a24
    team: a
  name: lr-h547ae0235d4c07246a90a24-steps-index
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h547ae0235d4c07246a90a24
    uid: ""
spec:
  redirectRegex:
    regex: ^\w+://[^/]+((?:/[^/?]+){1})/?(\?.*)?$
    replacement: ${1}/home${2}
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h547ae0235d4c07246a90a24
    team: a
  name: lr-h547ae0235d4c07246a90a24-steps-prefix
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h547ae0235d4c07246a90a24
    uid: ""
spec:
  addPrefix:
    prefix: /v2
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h547ae0235d4c07246a90a24
    team: a
  name: lr-h547ae0235d4c07246a90a24-steps-strip
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h547ae0235d4c07246a90a24
    uid: ""
spec:
  stripPrefix:
    prefixes:
    - /a+b
---
apiVersion: traefik.io/v1alpha1
kind: ServersTransport
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h547ae0235d4c07246a90a24
    team: a
  name: lr-h547ae0235d4c07246a90a24-outside
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h547ae0235d4c07246a90a24
    uid: ""
spec:
  rootCAsSecrets:
  - ca
---
apiVersion: traefik.io/v1alpha1
kind: ServersTransport
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h547ae0235d4c07246a90a24
    team: a
  name: lr-h547ae0235d4c07246a90a24-web
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h547ae0235d4c07246a90a24
    uid: ""
spec:
  certificatesSecrets:
  - client
  rootCAs:
  - secret: ca
  serverName: web
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h547ae0235d4c07246a90a24
    team: a
  name: lr-h547ae0235d4c07246a90a24-two-split
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h547ae0235d4c07246a90a24
    uid: ""
spec:
  weighted:
    services:
    - name: lr-h547ae0235d4c07246a90a24-blue
      nativeLB: false
      port: 80
      scheme: h2c
      sticky:
        cookie:
          httpOnly: true
          name: lr-2f8e9918be59868ac9c71407
      weight: 3
    - name: lr-h547ae0235d4c07246a90a24-outside
      nativeLB: false
      port: 443
      scheme: https
      serversTransport: lr-h547ae0235d4c07246a90a24-outside
      sticky:
        cookie:
          httpOnly: true
          name: lr-220fb9c3237260278c20a6c3
      weight: 1
    sticky:
      cookie:
        httpOnly: true
        name: lr-h547ae0235d4c07246a90a24
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h547ae0235d4c07246a90a24
    team: a
  name: lr-h547ae0235d4c07246a90a24-blue
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h547ae0235d4c07246a90a24
    uid: ""
spec:
  clusterIP: None
  ports:
  - name: backend
    port: 80
    protocol: TCP
    targetPort: 80
  selector:
    app: blue
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    note: b
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: h547ae0235d4c07246a90a24
    team: a
  name: lr-h547ae0235d4c07246a90a24-outside
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRoute
    name: lr-h547ae0235d4c07246a90a24
    uid: ""
spec:
  externalName: db.example
  ports:
  - name: backend
    port: 443
    protocol: TCP
    targetPort: 443
  type: ExternalName
status:
  loadBalancer: {}
