# With a Broker, for Knative Eventing without OIDC.
eventing: {enabled: true, oidc: false}
