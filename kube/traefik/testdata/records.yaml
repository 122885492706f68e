pod:
  record:
    tenant: default
    active:
      id: one
      origin: jupyterhub
      source: /user/ada
      route: {protocol: http, class: default, namespace: team, path: /user/ada, target: "10.0.0.7:8888", errorPage: {target: "http://10.0.0.2:8081", path: /hub/error/503}, data: {user: ada}}
      owner: {apiVersion: v1, kind: Pod, name: ada, uid: ada-uid}
      backends: [{suffix: ada, port: 8888, scheme: http, weight: 1, pod: {name: ada, uid: ada-uid}, podIP: 10.0.0.7, sharedTransport: for-pods}]
      errorPage: {suffix: hub, port: 8081, scheme: http, pod: {name: hub, uid: hub-uid}, podIP: 10.0.0.2, sharedTransport: for-pods}
      middlewares: steps
      kit: badge
      passes503: true
      vetted: true
change:
  class: secure
  record:
    tenant: default
    active:
      id: one
      route: {protocol: http, class: default, namespace: team, host: shop.example, path: /a+b, target: "https://web/v2", stripPrefix: true, index: /home}
      backends: [{suffix: web, service: web, port: 443, portName: tls, scheme: https, path: /v2, weight: 1, ca: ca, rootCAs: true, serverName: web, clientCertificate: client}]
      middlewares: steps
      dialect: escaped
      landing: /home
      kit: badge
      classField: true
      entryPointTLS: {options: [mutual@file]}
    staged:
      id: two
      route: {protocol: http, class: default, namespace: team, host: shop.example, path: /a+b, probe: {path: /healthz}, sticky: true}
      backends:
        - {suffix: blue, selector: {app: blue}, port: 80, scheme: h2c, weight: 3}
        - {suffix: outside, external: db.example, port: 443, scheme: https, weight: 1, ca: ca}
      middlewares: later
      dialect: escaped
      kit: badge
      classField: true
      only: [websecure]
      entryPointTLS: {options: [mutual@file]}
several-pods:
  record:
    tenant: default
    active:
      id: one
      route: {protocol: http, class: default, namespace: team, path: /}
      backends:
        - {suffix: ada, port: 8888, scheme: http, weight: 1, pod: {name: ada, uid: ada-uid}, podIP: "fd00::7"}
        - {suffix: bob, port: 8888, scheme: http, weight: 2, pod: {name: bob, uid: bob-uid}, podIP: 10.0.0.8}
      middlewares: steps
      kit: badge
      priority: 4
      except: ['HostRegexp("^shop\\.example$")']
by-traffic:
  class: secure
  record:
    tenant: default
    active:
      id: one
      route: {protocol: http, class: default, namespace: team, path: /%7Bx%7D, probe: {path: /}, errorPage: {target: "192.0.2.2:80", path: /}}
      backends: [{suffix: address, ip: 192.0.2.1, port: 80, scheme: http, weight: 1}]
      errorPage: {suffix: page, ip: 192.0.2.2, port: 80, scheme: http, sharesService: true}
      middlewares: steps
      dialect: mixed
      kit: full
passthrough:
  record:
    tenant: default
    active:
      id: one
      route: {protocol: passthrough, class: default, namespace: team, host: db.example}
      backends: [{suffix: db, service: db, port: 5432, weight: 1}]
      kit: badge
    staged:
      id: two
      route: {protocol: passthrough, class: default, namespace: team, host: db.example}
      backends: [{suffix: address, ip: 192.0.2.1, port: 5432, weight: 1}]
      kit: full
tcp:
  record:
    tenant: default
    active:
      id: one
      route: {protocol: tcp, class: default, namespace: team, port: 5432}
      backends: [{suffix: db, service: db, port: 5432, weight: 1}]
withdrawn:
  record:
    tenant: default
    active:
      id: one
      route: {protocol: http, class: default, namespace: team, path: /docs, index: /start, errorPage: {target: hub, path: /error}}
      backends: [{suffix: web, service: web, port: 80, scheme: http, weight: 1}]
      errorPage: {suffix: hub, service: hub, port: 80, scheme: http, clusterIP: true}
      middlewares: steps
      harm: it takes a neighbour's requests
marker:
  record:
    tenant: default
    deleted: {last: {class: default, path: /gone, status: {origin: api}}, source: gone}
login:
  record:
    tenant: default
    active:
      id: one
      route: {protocol: http, class: default, namespace: team, host: lab.example, path: /, target: lab, allow: {users: [ada+lab@example.org, bob]}}
      backends: [{suffix: lab, service: lab, port: 80, scheme: http, weight: 1}]
      middlewares: steps
      kit: badge
      login: {url: "http://sso.login.svc", shared: for-login}
beside-a-login:
  record:
    tenant: default
    active:
      id: one
      route: {protocol: http, class: default, namespace: team, path: /shop, target: shop}
      backends: [{suffix: shop, service: shop, port: 80, scheme: http, weight: 1}]
      shared: a
      kit: badge
      login: {shared: for-login}
