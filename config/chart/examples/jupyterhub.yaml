# For a stock JupyterHub in the namespace jhub.
namespaces: [jhub]
jupyterhub: {enabled: true}
