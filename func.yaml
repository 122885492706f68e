specVersion: 0.36.0
name: liveroute
runtime: go
namespace: liveroute
created: 2026-12-25T00:00:00Z
build:
  buildEnvs:
    - name: GOFLAGS
      value: -mod=mod
run:
  volumes:
    - secret: liveroute
      path: /tokens
  envs:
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
deploy:
  serviceAccountName: liveroute
  labels:
    - key: app.kubernetes.io/name
      value: liveroute
    - key: networking.knative.dev/visibility
      value: cluster-local
  healthEndpoints:
    liveness: /health/liveness
    readiness: /health/readiness
  options:
    scale:
      min: 0
      max: 10
    resources:
      requests:
        cpu: 100m
        memory: 64Mi
      limits:
        memory: 512Mi
        concurrency: 100
