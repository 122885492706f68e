apiVersion: traefik.io/v1alpha1
kind: IngressRouteTCP
metadata:
  annotations:
    liveroute.dev/record: '{"format":4,"tenant":"default","stamp":"0001-01-01T00:00:00Z","active":{"id":"one","route":{"host":"db.example","protocol":"passthrough","namespace":"team","class":"default"},"origin":"","backends":[{"suffix":"db","service":"db","port":5432,"weight":1}],"kit":"badge"},"staged":{"id":"two","route":{"host":"db.example","protocol":"passthrough","namespace":"team","class":"default"},"origin":"","backends":[{"suffix":"address","ip":"192.0.2.1","port":5432,"weight":1}],"kit":"full"}}'
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/claim: 5708da4a63e971d6c4f06b43
    liveroute.dev/host: db.example
    liveroute.dev/id: p38a00c4a3a33625fec277f1
    liveroute.dev/source: 6e340b9cffb37a989ca544e6
    liveroute.dev/tenant: default
  name: lr-p38a00c4a3a33625fec277f1
  namespace: team
spec:
  entryPoints:
  - websecure
  routes:
  - match: HostSNI("db.example") || HostSNI("one-active.liveroute.invalid") /* liveroute
      default/p38a00c4a3a33625fec277f1 one */
    priority: 21
    services:
    - name: db
      nativeLB: false
      port: 5432
      weight: 1
  - match: ClientIP("0.0.0.0") && !ClientIP("0.0.0.0") /* liveroute default/p38a00c4a3a33625fec277f1
      two staged */
    priority: 21
    services:
    - name: lr-p38a00c4a3a33625fec277f1-address
      nativeLB: false
      port: 5432
      weight: 1
  - match: HostSNI("two-staged-servers-0.liveroute.invalid") /* liveroute default/p38a00c4a3a33625fec277f1
      two trial */
    priority: 1073741824
    services:
    - name: lr-p38a00c4a3a33625fec277f1-address
      nativeLB: false
      port: 5432
      weight: 1
  tls:
    passthrough: true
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
    kubernetes.io/service-name: lr-p38a00c4a3a33625fec277f1-address
    liveroute.dev/id: p38a00c4a3a33625fec277f1
  name: lr-p38a00c4a3a33625fec277f1-address
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRouteTCP
    name: lr-p38a00c4a3a33625fec277f1
    uid: ""
ports:
- name: backend
  port: 5432
  protocol: TCP
---
apiVersion: v1
kind: Endpoints
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    endpointslice.kubernetes.io/skip-mirror: "true"
    liveroute.dev/id: p38a00c4a3a33625fec277f1
  name: lr-p38a00c4a3a33625fec277f1-address
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRouteTCP
    name: lr-p38a00c4a3a33625fec277f1
    uid: ""
subsets:
- addresses:
  - ip: 192.0.2.1
  ports:
  - name: backend
    port: 5432
    protocol: TCP
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: p38a00c4a3a33625fec277f1
  name: lr-p38a00c4a3a33625fec277f1-address
  namespace: team
  ownerReferences:
  - apiVersion: traefik.io/v1alpha1
    controller: true
    kind: IngressRouteTCP
    name: lr-p38a00c4a3a33625fec277f1
    uid: ""
spec:
  clusterIP: None
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: backend
    port: 5432
    protocol: TCP
    targetPort: 5432
  type: ClusterIP
status:
  loadBalancer: {}
