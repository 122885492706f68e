# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: v1
kind: Service
metadata:
  name: hub-outcomes
  namespace: "jhub"
spec:
  selector: {app: jupyterhub, component: hub}
  # The Hub adds its own route while it starts.
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 80, targetPort: 8082}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: hub-outcomes
  namespace: "liveroute"
spec:
  broker: liveroute
  filters:
    - exact: {correlationid: jupyterhub}
    - not:
        prefix: {type: route.request.}
  subscriber:
    uri: http://hub-outcomes.jhub.svc.cluster.local/
