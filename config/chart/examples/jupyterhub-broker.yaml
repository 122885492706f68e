# For a Hub in the namespace jhub that uses BrokerProxy.
namespaces: [jhub]
eventing: {enabled: true}
jupyterhub: {enabled: true, broker: true}
