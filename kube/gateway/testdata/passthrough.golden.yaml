apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata:
  annotations:
    liveroute.dev/record: '{"format":4,"tenant":"default","stamp":"0001-01-01T00:00:00Z","active":{"id":"one","route":{"host":"db.example","protocol":"passthrough","namespace":"team","class":"default"},"origin":"","output":"gateway","backends":[{"suffix":"db","service":"db","port":5432,"weight":1},{"suffix":"address","ip":"192.0.2.1","port":5432,"weight":2}]}}'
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
  hostnames:
  - db.example
  - one.db.example
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: public
    namespace: edge
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: db
      port: 5432
      weight: 1
    - group: ""
      kind: Service
      name: lr-p38a00c4a3a33625fec277f1-address
      port: 5432
      weight: 2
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
  - apiVersion: gateway.networking.k8s.io/v1
    controller: true
    kind: TLSRoute
    name: lr-p38a00c4a3a33625fec277f1
    uid: ""
ports:
- name: backend
  port: 5432
  protocol: TCP
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: p38a00c4a3a33625fec277f1
  name: lr-p38a00c4a3a33625fec277f1-address
  namespace: team
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    controller: true
    kind: TLSRoute
    name: lr-p38a00c4a3a33625fec277f1
    uid: ""
spec:
  hostnames:
  - address.db.example
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: public
    namespace: edge
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: lr-p38a00c4a3a33625fec277f1-address
      port: 5432
      weight: 1
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata:
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/id: p38a00c4a3a33625fec277f1
  name: lr-p38a00c4a3a33625fec277f1-db
  namespace: team
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    controller: true
    kind: TLSRoute
    name: lr-p38a00c4a3a33625fec277f1
    uid: ""
spec:
  hostnames:
  - db.db.example
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: public
    namespace: edge
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: db
      port: 5432
      weight: 1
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
  - apiVersion: gateway.networking.k8s.io/v1
    controller: true
    kind: TLSRoute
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
  - apiVersion: gateway.networking.k8s.io/v1
    controller: true
    kind: TLSRoute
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
