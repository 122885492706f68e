# With a Broker, for Knative Eventing with OIDC.
eventing: {enabled: true}
