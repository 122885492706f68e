version: "2"
run:
  build-tags: [examples]
linters:
  default: standard
  enable:
    - bodyclose # a leaked connection is a slow outage
    - depguard # imports run one way
    - errorlint # problems are found through wrapping
    - forbidigo # the middle names no front door
    - gosec # callers' text reaches URLs and rules
    - misspell
    - noctx # every wait has a deadline
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    forbidigo:
      forbid:
        - {pattern: '^route\.Origin\w+$', msg: give routing.Request an option that the door sets}
    nolintlint:
      allow-unused: true # the verdict on a deprecation differs between runs
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        everywhere:
          deny:
            - {pkg: k8s.io/client-go/kubernetes/fake, desc: test against a real API server}
            - {pkg: k8s.io/client-go/dynamic/fake, desc: test against a real API server}
            - {pkg: knative.dev/pkg/observability, desc: it panics beside the OpenTelemetry version that Traefik needs}
        route:
          files: ["**/events/route/*.go"]
          list-mode: lax
          deny:
            - {pkg: github.com/liveroute/liveroute, desc: route is the bottom layer}
            - {pkg: k8s.io/client-go, desc: route is pure}
          allow: [github.com/liveroute/liveroute/events/route]
        events:
          files: ["**/events/*.go", "**/function/client/*.go"]
          deny:
            - {pkg: github.com/liveroute/liveroute/function/internal, desc: imports run one way}
            - {pkg: github.com/liveroute/liveroute/kube, desc: callers must not need a Kubernetes client}
            - {pkg: k8s.io/client-go, desc: callers must not need a Kubernetes client}
        kube:
          files: ["**/kube/*.go", "**/kube/traefik/*.go"]
          deny:
            - {pkg: github.com/liveroute/liveroute/function, desc: imports run one way}
        settings:
          files: ["**/internal/settings/*.go"]
          deny:
            - {pkg: github.com/liveroute/liveroute/function, desc: imports run one way}
        middle:
          files: ["**/internal/routing/*.go", "**/internal/claims/*.go", "**/internal/sweep/*.go", "**/internal/classes/*.go", "**/internal/activity/*.go", "**/internal/notes/*.go", "**/internal/proxy/*.go"]
          list-mode: lax
          deny:
            - {pkg: github.com/liveroute/liveroute/function, desc: the middle knows no front door and no particular proxy}
            - {pkg: github.com/liveroute/liveroute/kube/traefik, desc: Traefik is behind the seam}
            - {pkg: github.com/liveroute/liveroute/internal/routers, desc: Traefik is behind the seam}
            - {pkg: github.com/traefik, desc: Traefik is behind the seam}
          allow:
            - github.com/liveroute/liveroute/function/internal/activity
            - github.com/liveroute/liveroute/function/internal/bounded
            - github.com/liveroute/liveroute/function/internal/cas
            - github.com/liveroute/liveroute/function/internal/claims
            - github.com/liveroute/liveroute/function/internal/classes
            - github.com/liveroute/liveroute/function/internal/metrics
            - github.com/liveroute/liveroute/function/internal/notes
            - github.com/liveroute/liveroute/function/internal/proxy$
            - github.com/liveroute/liveroute/function/internal/routing
            - github.com/liveroute/liveroute/function/internal/settings
        proxies:
          files: ["**/internal/proxy/*/*.go"]
          list-mode: lax
          deny:
            - {pkg: github.com/liveroute/liveroute/function, desc: a proxy knows only the seam}
          allow:
            - github.com/liveroute/liveroute/function/internal/proxy$
            - github.com/liveroute/liveroute/function/internal/proxy/traffic
            - github.com/liveroute/liveroute/function/internal/settings
        traffic:
          files: ["**/internal/proxy/traffic/*.go"]
          deny:
            - {pkg: github.com/liveroute/liveroute/kube/traefik, desc: traffic knows no proxy}
            - {pkg: github.com/liveroute/liveroute/internal/routers, desc: traffic knows no proxy}
            - {pkg: github.com/traefik, desc: traffic knows no proxy}
        doors:
          files:
            - "**/internal/rest/*.go"
            - "**/internal/eventapi/*.go"
            - "**/internal/hubapi/*.go"
            - "**/internal/lifecycle/*.go"
            - "**/internal/doctor/*.go"
            - "**/internal/web/*.go"
          list-mode: lax
          deny:
            - {pkg: github.com/liveroute/liveroute/function, desc: front doors never import each other}
          allow:
            - github.com/liveroute/liveroute/function/internal/routing
            - github.com/liveroute/liveroute/function/internal/settings
            - github.com/liveroute/liveroute/function/internal/bounded
            - github.com/liveroute/liveroute/function/internal/echo
            - github.com/liveroute/liveroute/function/internal/held
            - github.com/liveroute/liveroute/function/internal/kubespawner
            - github.com/liveroute/liveroute/function/internal/notes
            - github.com/liveroute/liveroute/function/internal/metrics
            - github.com/liveroute/liveroute/function/internal/web
            - github.com/liveroute/liveroute/function/internal/claims
            - github.com/liveroute/liveroute/function/internal/classes
            - github.com/liveroute/liveroute/function/internal/proxy
            - github.com/liveroute/liveroute/function/internal/sweep
  exclusions:
    rules:
      - {path-except: 'internal/(routing|claims|sweep|classes)/', linters: [forbidigo]}
      # Tests and the stack run programs, read files and draw seeded numbers by design.
      - {path: '(^|/)test/|_test\.go$', linters: [gosec]}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/liveroute/liveroute]
