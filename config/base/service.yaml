# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: liveroute
    networking.knative.dev/visibility: cluster-local
  name: liveroute
  namespace: liveroute
spec:
  template:
    metadata:
      annotations:
        autoscaling.knative.dev/max-scale: "10"
        autoscaling.knative.dev/min-scale: "0"
    spec:
      containerConcurrency: 100
      containers:
      - env:
        - name: LIVEROUTE_TRAEFIK_SERVICE
          value: traefik/traefik
        - name: LIVEROUTE_TOKEN_FILE
          value: /tokens/token
        - name: LIVEROUTE_SWEEP_TOKEN_FILE
          value: /tokens/sweep-token
        - name: LIVEROUTE_EVENT_TOKEN_FILE
          value: /tokens/event-token
        - name: LIVEROUTE_TRAEFIK_METRICS_PORT
          value: "9100"
        image: liveroute
        livenessProbe:
          httpGet:
            path: /health/liveness
        readinessProbe:
          httpGet:
            path: /health/readiness
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 100m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - mountPath: /tokens
          name: credentials
          readOnly: true
      serviceAccountName: liveroute
      timeoutSeconds: 60
      volumes:
      - name: credentials
        secret:
          secretName: liveroute
