# In addition to values.yaml, in a cluster with daskhub. That chart's routes are for a Traefik of its own, behind the Hub.
# On this one they would shadow the Hub's route to the gateway, and open the schedulers to the outside.
providers:
  kubernetesCRD:
    labelSelector: "!gateway.dask.org/instance"
