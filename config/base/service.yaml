# func.yaml describes the same function, and a test keeps the two in step.
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: liveroute
  namespace: liveroute
  labels:
    app.kubernetes.io/name: liveroute # by which the command line finds it
    networking.knative.dev/visibility: cluster-local
spec:
  template:
    metadata:
      annotations:
        autoscaling.knative.dev/min-scale: "0"
        autoscaling.knative.dev/max-scale: "10"
    spec:
      serviceAccountName: liveroute
      # Requests mostly wait. Past this, Knative queues them and starts another instance.
      containerConcurrency: 100
      # Above LIVEROUTE_TIMEOUT and a cold start, so that the function's own answer comes first.
      timeoutSeconds: 60
      containers:
        - image: liveroute
          env:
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
          # Without periodSeconds, Knative polls this fast during a cold start.
          readinessProbe:
            httpGet: {path: /health/readiness}
          livenessProbe:
            httpGet: {path: /health/liveness}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            # A mounted Secret follows its changes, where a variable would need a restart.
            - {name: credentials, mountPath: /tokens, readOnly: true}
      volumes:
        - {name: credentials, secret: {secretName: liveroute}}
