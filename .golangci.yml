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
        - {pattern: '^route\.Origin\w+$', msg: give routing a Policy that the door picks}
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
        proxies:
          files: ["$all", "!**/kube/traefik/**", "!**/kube/gateway/**", "!**/internal/settings/proxies.go", "!**/test/**", "!$test"]
          deny:
            - {pkg: github.com/liveroute/liveroute/kube/traefik, desc: settings/proxies.go alone picks a proxy}
            - {pkg: github.com/liveroute/liveroute/kube/gateway, desc: settings/proxies.go alone picks a proxy}
        traefik:
          files: ["$all", "!**/kube/traefik/**", "!**/test/**"]
          deny:
            - {pkg: github.com/traefik, desc: all of Traefik is in kube/traefik}
        gateway:
          files: ["$all", "!**/kube/gateway/**", "!**/test/**"]
          deny:
            - {pkg: sigs.k8s.io/gateway-api, desc: all of Gateway API is in kube/gateway}
        kube:
          files: ["**/kube/**"]
          deny:
            - {pkg: github.com/liveroute/liveroute/function, desc: imports run one way}
        in-gateway:
          files: ["**/kube/gateway/**"]
          deny:
            - {pkg: github.com/liveroute/liveroute/kube/traefik, desc: a proxy knows no other}
        in-traefik:
          files: ["**/kube/traefik/**"]
          deny:
            - {pkg: github.com/liveroute/liveroute/kube/gateway, desc: a proxy knows no other}
        settings:
          files: ["**/internal/settings/*.go"]
          deny:
            - {pkg: github.com/liveroute/liveroute/function, desc: imports run one way}
        middle:
          files: ["**/internal/routing/*.go", "**/internal/catalog/*.go", "**/internal/target/*.go", "**/internal/claims/*.go", "**/internal/sweep/*.go", "**/internal/activity/*.go", "**/internal/notes/*.go", "**/internal/journal/*.go"]
          list-mode: lax
          deny:
            - {pkg: github.com/liveroute/liveroute/function, desc: the middle knows no front door}
          allow:
            - github.com/liveroute/liveroute/function/internal/activity
            - github.com/liveroute/liveroute/function/internal/catalog
            - github.com/liveroute/liveroute/function/internal/claims
            - github.com/liveroute/liveroute/function/internal/journal
            - github.com/liveroute/liveroute/function/internal/metrics
            - github.com/liveroute/liveroute/function/internal/notes
            - github.com/liveroute/liveroute/function/internal/routing
            - github.com/liveroute/liveroute/function/internal/settings
            - github.com/liveroute/liveroute/function/internal/target
        doors:
          files: ["**/internal/rest/*.go", "**/internal/eventapi/*.go", "**/internal/hub/*.go", "**/internal/lifecycle/*.go", "**/internal/doctor/*.go", "**/internal/web/*.go"]
          deny:
            - {pkg: github.com/liveroute/liveroute/function/internal/rest, desc: front doors never import each other}
            - {pkg: github.com/liveroute/liveroute/function/internal/eventapi, desc: front doors never import each other}
            - {pkg: github.com/liveroute/liveroute/function/internal/hub, desc: front doors never import each other}
            - {pkg: github.com/liveroute/liveroute/function/internal/lifecycle, desc: front doors never import each other}
            - {pkg: github.com/liveroute/liveroute/function/internal/doctor, desc: front doors never import each other}
  exclusions:
    rules:
      - {path-except: 'internal/(routing|catalog|claims|sweep)/', linters: [forbidigo]}
      # Tests and the stack run programs, read files and draw seeded numbers by design.
      - {path: '(^|/)test/|_test\.go$', linters: [gosec]}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/liveroute/liveroute]
