# Values for oauth2-proxy's chart, release "oauth2-proxy" in the namespace "login", with any OpenID provider.
# Replace id.example.org with your provider, and apps.example.org with a domain that holds nothing but these routes.
config:
  # It has the keys client-id, client-secret and cookie-secret.
  existingSecret: oauth2-proxy
  # Traefik takes this answer for "signed in". With the chart's default, everyone would get 404 after signing in.
  upstreams: ["static://202"]
extraArgs:
  provider: oidc
  oidc-issuer-url: https://id.example.org
  scope: openid email profile groups
  code-challenge-method: S256
  redirect-url: https://login.apps.example.org/oauth2/callback
  # One sign-in holds for all routes' hosts, and leads back to the page that was asked for.
  cookie-domain: .apps.example.org
  whitelist-domain: .apps.example.org
  reverse-proxy: true
  skip-provider-button: true
  cookie-samesite: lax
  # A page that loads several files before its sign-in would otherwise spoil that.
  cookie-csrf-per-request: true
  cookie-csrf-per-request-limit: 5
  session-cookie-minimal: true
  # Backends learn their visitor from X-Auth-Request-Email and X-Auth-Request-Groups.
  set-xauthrequest: true
  # Programs may send an ID token in place of the cookie.
  skip-jwt-bearer-tokens: true
extraObjects:
  # The login's own host. No route may outrank this one, since it would be handed each sign-in.
  - apiVersion: traefik.io/v1alpha1
    kind: IngressRoute
    metadata: {name: oauth2-proxy}
    spec:
      entryPoints: [websecure]
      tls: {}
      routes:
        - {kind: Rule, match: "Host(`login.apps.example.org`)", priority: 1000000, services: [{name: oauth2-proxy, port: 80}]}
