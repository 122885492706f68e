# A subscriber that prints route.ready, for the namespace of the Broker. Put your image in place of IMAGE.
apiVersion: v1
kind: Pod
metadata:
  name: listener
  labels: {app: listener}
spec:
  automountServiceAccountToken: false
  containers:
    - name: listener
      image: IMAGE
      args: [listen]
      readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
      securityContext:
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
---
apiVersion: v1
kind: Service
metadata:
  name: listener
spec:
  selector: {app: listener}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: listener
spec:
  broker: liveroute
  filters:
    - exact: {type: route.ready}
  subscriber:
    ref: {apiVersion: v1, kind: Service, name: listener}
