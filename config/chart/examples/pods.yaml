# For a stock JupyterHub whose finished pods get their route.deleted within seconds.
namespaces: [jhub]
eventing: {enabled: true}
jupyterhub: {enabled: true}
