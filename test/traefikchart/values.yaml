image: ""
# The defaults of Traefik's chart that the shipped values rely on.
ports:
  traefik: {port: 8080}
  web: {port: 8000}
  websecure: {port: 8443}
  metrics: {port: 9100}
providers:
  kubernetesCRD: {enabled: true, namespaces: [], crossProviderNamespaces: [], labelSelector: "", ingressClass: ""}
  kubernetesGateway: {enabled: false}
