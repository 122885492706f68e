# For a stock JupyterHub whose routes end with their pods within seconds.
namespaces: [jhub]
eventing: {enabled: true}
jupyterhub: {enabled: true}
pods: {enabled: true}
