apiVersion: traefik.io/v1alpha1
kind: IngressRouteTCP
metadata:
  annotations:
    liveroute.dev/record: '{"format":4,"tenant":"default","stamp":"0001-01-01T00:00:00Z","active":{"id":"one","route":{"port":5432,"protocol":"tcp","namespace":"team","class":"default"},"origin":"","backends":[{"suffix":"db","service":"db","port":5432,"weight":1}]}}'
  labels:
    app.kubernetes.io/managed-by: liveroute
    liveroute.dev/claim: cdcb9ebd9e5ffe799a2129ea
    liveroute.dev/id: t3c9d9e420e3438a1c0762b7
    liveroute.dev/source: 6e340b9cffb37a989ca544e6
    liveroute.dev/tenant: default
  name: lr-t3c9d9e420e3438a1c0762b7
  namespace: team
spec:
  entryPoints:
  - postgres
  routes:
  - match: HostSNI("*") /* liveroute default/t3c9d9e420e3438a1c0762b7 one */
    services:
    - name: db
      nativeLB: false
      port: 5432
      weight: 1
