pod:
  record:
    tenant: default
    active:
      id: one
      output: gateway
      route: {protocol: http, class: default, namespace: team, path: /user/j%C3%B6rg+x, target: "10.0.0.7:443", data: {user: jörg}}
      owner: {apiVersion: v1, kind: Pod, name: ada, uid: ada-uid}
      backends: [{suffix: ada, port: 443, scheme: http, weight: 1, pod: {name: ada, uid: ada-uid}, podIP: 10.0.0.7}]
      hostname: hub.example
      only: [https]
change:
  class: labelled
  record:
    tenant: default
    active:
      id: one
      output: gateway
      route: {protocol: http, class: default, namespace: team, host: shop.example, path: /app, stripPrefix: true, index: /home}
      backends: [{suffix: web, service: web, port: 80, scheme: http, path: /v2, weight: 1}]
    staged:
      id: two
      output: gateway
      route: {protocol: http, class: default, namespace: team, host: shop.example, path: /app, probe: {path: /healthz}}
      backends:
        - {suffix: blue, selector: {app: blue}, port: 80, scheme: h2c, weight: 3}
        - {suffix: address, ip: 192.0.2.1, port: 80, scheme: http, weight: 1}
passthrough:
  record:
    tenant: default
    active:
      id: one
      output: gateway
      route: {protocol: passthrough, class: default, namespace: team, host: db.example}
      backends: [{suffix: db, service: db, port: 5432, weight: 1}, {suffix: address, ip: 192.0.2.1, port: 5432, weight: 2}]
withdrawn:
  record:
    tenant: default
    active:
      id: one
      output: gateway
      route: {protocol: http, class: default, namespace: team, path: /docs}
      backends: [{suffix: web, service: web, port: 80, scheme: http, weight: 1}]
      harm: it takes a neighbour's requests
marker:
  record:
    tenant: default
    deleted: {last: {class: default, path: /gone, status: {origin: api}}}
