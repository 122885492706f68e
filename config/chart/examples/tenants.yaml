# For two teams, one of which may also use a second, internal Traefik.
classes:
  internal:
    traefikService: traefik-internal/traefik-internal
    ingressClass: internal
    ports: {5432: postgres}
tenants:
  team-a:
    namespaces: [team-a]
    classes: [default, internal]
    hosts: ["*.a.example.org"]
  team-b:
    namespaces: [team-b]
    host: b.example.org
    hosts: [b.example.org]
