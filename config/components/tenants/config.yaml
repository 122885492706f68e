classes:
  default: {} # as the environment says
  internal:
    traefikService: traefik-internal/traefik-internal
    ingressClass: internal
    ports: {5432: postgres}
tenants:
  default: {} # the base's tokens and Triggers, which are void without it
  team-a:
    tokenFile: /secrets/team-a
    namespaces: [team-a]
    classes: [default, internal]
    hosts: ["*.a.example.org"]
  team-b:
    tokenFile: /secrets/team-b
    namespaces: [team-b]
    host: b.example.org
    hosts: [b.example.org]
