# After values.yaml: an internal load balancer at a fixed address, on AKS.
service:
  # Any other annotation can go here too.
  annotations:
    # Remove these two for a public load balancer.
    service.beta.kubernetes.io/azure-load-balancer-internal: "true"
    service.beta.kubernetes.io/azure-load-balancer-internal-subnet: my-subnet
    # For a public address in another resource group, add azure-load-balancer-resource-group.
    service.beta.kubernetes.io/azure-load-balancer-ipv4: 10.224.0.50
  spec:
    # Keeps the client's address.
    externalTrafficPolicy: Local
