# Merge this into your values for liveroute's chart.
settings:
  loginURL: http://oauth2-proxy.login.svc
  # A host for each Service's port and each Dask dashboard, so that one user's page cannot read another's.
  serviceRoute: "{name}-{port}-{namespace}.apps.example.org/"
  # With a Hub, make this [web, websecure], and set publicURL to the Hub's URL.
  entryPoints: [websecure]
