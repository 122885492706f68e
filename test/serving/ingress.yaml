# Knative's ingress on the test node. It is not the Traefik whose routes liveroute writes.
apiVersion: v1
kind: ServiceAccount
metadata: {name: ingress, namespace: knative-serving}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: knative-ingress}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: ingress, namespace: knative-serving}]
---
apiVersion: v1
kind: Service
metadata: {name: ingress, namespace: knative-serving}
spec:
  selector: {app: ingress}
  ports: [{name: http, port: 80, targetPort: 8000}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ingress, namespace: knative-serving}
spec:
  selector: {matchLabels: {app: ingress}}
  template:
    metadata: {labels: {app: ingress}}
    spec:
      serviceAccountName: ingress
      containers:
        - name: traefik
          image: REGISTRY/knative/ingress
          args:
            - --entrypoints.private.address=:8000
            - --entrypoints.public.address=:8001
            - --experimental.knative=true
            - --providers.knative.privateentrypoints=private
            - --providers.knative.privateservice.name=ingress
            - --providers.knative.privateservice.namespace=knative-serving
            - --providers.knative.publicentrypoints=public
            - --providers.knative.publicservice.name=ingress
            - --providers.knative.publicservice.namespace=knative-serving
            - --providers.providersthrottleduration=0s
            - --global.checknewversion=false
            - --global.sendanonymoususage=false
          readinessProbe: {tcpSocket: {port: 8000}, periodSeconds: 1}
