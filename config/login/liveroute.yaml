# In addition to your values for liveroute's chart.
settings:
  loginURL: http://oauth2-proxy.login.svc
  # A host for each Service's port and each Dask dashboard, so that one user's page cannot read another's.
  serviceRoute: "{name}-{port}-{namespace}.apps.example.org/"
  # Traefik must serve TLS on websecure, with a certificate for *.apps.example.org. Keep web in the list for a Hub that needs it.
  entryPoints: [websecure]
