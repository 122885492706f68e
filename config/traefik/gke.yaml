# After values.yaml: an internal load balancer at a fixed address, on GKE.
service:
  # Any other annotation can go here too.
  annotations:
    # Remove these two for a public load balancer.
    networking.gke.io/load-balancer-type: Internal
    networking.gke.io/internal-load-balancer-subnet: my-subnet
  spec:
    # A reserved address, in that subnet if internal.
    loadBalancerIP: 10.128.0.50
    # Keeps the client's address.
    externalTrafficPolicy: Local
