# In addition to oauth2-proxy.yaml, for the JupyterHub at hub.example.org as the provider. The client-id is service-login.
extraArgs:
  # A Hub issues no ID token, and this provider needs none.
  provider: keycloak
  oidc-issuer-url: ""
  skip-jwt-bearer-tokens: false
  scope: access:services!service=login
  login-url: https://hub.example.org/hub/api/oauth2/authorize
  redeem-url: https://hub.example.org/hub/api/oauth2/token
  profile-url: https://hub.example.org/hub/api/userinfo
  validate-url: https://hub.example.org/hub/api/userinfo
  # A session outlasts the Hub's own, and a change of groups, by at most this.
  cookie-expire: 12h
