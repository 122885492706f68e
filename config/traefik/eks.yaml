# After values.yaml: an internal load balancer at fixed addresses, on EKS with
# the AWS Load Balancer Controller.
service:
  # Any other annotation can go here too.
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: external
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
    # Or internet-facing, with aws-load-balancer-eip-allocations in place of the private addresses.
    service.beta.kubernetes.io/aws-load-balancer-scheme: internal
    service.beta.kubernetes.io/aws-load-balancer-subnets: subnet-aaaa,subnet-bbbb
    # One for each subnet.
    service.beta.kubernetes.io/aws-load-balancer-private-ipv4-addresses: 10.0.1.50,10.0.2.50
    # Keeps the client's address.
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: preserve_client_ip.enabled=true
