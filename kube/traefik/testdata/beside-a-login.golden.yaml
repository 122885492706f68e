apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  annotations:
    liveroute.dev/record: '{"format":4,"tenant":"default","stamp":"0001-01-01T00:00:00Z","active":{"id":"one","route":{"path":"/shop","protocol":"http","target":"shop","namespace":"team","class":"default"},"origin":"","backends":[{"suffix":"shop","service":"shop","port":80,"scheme":"http","weight":1}],"shared":"a","kit":"badge","login":{"shared":"for-login"}}}'
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/claim: 02b67399c7e0b1eccd80e028
    liveroute.dev/id: hbd5ff3f935113abd7fd098f
    liveroute.dev/path: shop
    liveroute.dev/source: 6e340b9cffb37a989ca544e6
    liveroute.dev/tenant: default
  name: lr-hbd5ff3f935113abd7fd098f
  namespace: team
spec:
  entryPoints:
  - web
  routes:
  - kind: Rule
    match: (Path("/shop") || PathPrefix("/shop/")) && !HeaderRegexp("Cookie", "_oauth2_proxy=|_\\d=[^;]*\\||(^|;)[^=;]*([^=;f]|[^=;r]f)=[^;]*\\|\\d{10}\\|[\\w-]+=")
      /* liveroute default/hbd5ff3f935113abd7fd098f one */
    middlewares:
    - name: liveroute-depth-1-a
    priority: 16
    services:
    - name: shop
      nativeLB: false
      port: 80
      scheme: http
      weight: 1
  - kind: Rule
    match: (Path("/shop") || PathPrefix("/shop/")) && HeaderRegexp("Cookie", "_oauth2_proxy=|_\\d=[^;]*\\||(^|;)[^=;]*([^=;f]|[^=;r]f)=[^;]*\\|\\d{10}\\|[\\w-]+=")
      /* liveroute default/hbd5ff3f935113abd7fd098f one session */
    middlewares:
    - name: liveroute-depth-1-a
    - name: for-login-no-cookies
    priority: 16
    services:
    - name: shop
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
    liveroute.dev/shared: Middleware
    liveroute.dev/tenant: ""
  name: for-login-no-cookies
  namespace: team
spec:
  headers:
    customRequestHeaders:
      Cookie: ""
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/shared: Middleware
    liveroute.dev/tenant: ""
  name: liveroute-depth-1-a
  namespace: team
spec:
  redirectRegex:
    regex: (?m)^[^?]*\?liveroute-probe=[\w-]+$
    replacement: /.liveroute/depth-1/a
