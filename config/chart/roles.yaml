# The rules of each ClusterRole. They are bound one namespace at a time, but for token-review, neighbours, and for what patterns need.
# What the function does in a namespace that holds routes.
routes:
  # The records.
  - {apiGroups: [traefik.io], resources: [ingressroutes, ingressroutetcps], verbs: [get, list, create, update, delete]}
  # Their children, which are replaced but never edited.
  - {apiGroups: [traefik.io], resources: [middlewares, serverstransports, serverstransporttcps, traefikservices], verbs: [get, list, create, delete]}
  - {apiGroups: [""], resources: [services, endpoints], verbs: [get, list, create, delete]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, create, delete]}
  # OpenShift asks for these too, where an address is one of the cluster's own.
  - {apiGroups: [""], resources: [endpoints/restricted], verbs: [create]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices/restricted], verbs: [create]}
  # To learn whose address a target is, and to label that pod. templates/pod-label.yaml allows no other patch.
  - {apiGroups: [""], resources: [pods], verbs: [get, list, patch]}
  # To tell of a lost route, and of a refusal whose text a Hub hides.
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # The records of a class with a Gateway.
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes, tlsroutes], verbs: [get, list, create, update, delete]}
# In the namespace of Traefik, or of a Gateway and its pods: the replicas, the load balancer's address, the listeners.
traefik:
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  - {apiGroups: [""], resources: [services], verbs: [get, list]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [gateways], verbs: [get]}
# To find the routes that one of liveroute's would harm, where no API of the proxy shows them.
neighbours:
  - {apiGroups: [traefik.io], resources: [ingressroutes, ingressroutetcps], verbs: [list]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes, tlsroutes], verbs: [list]}
  # To learn which implementation a Gateway is, and what it supports.
  - {apiGroups: [gateway.networking.k8s.io], resources: [gatewayclasses], verbs: [get]}
# For doctor to check the function's own Knative Service.
self:
  - {apiGroups: [serving.knative.dev], resources: [services], resourceNames: [liveroute], verbs: [get]}
# For the journal of events, routes' activity, and a Hub's held routes.
notes:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, create, update]}
# To check the tokens of people and of Triggers.
token-review:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
# The claims, in the function's own namespace.
claims:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, update, delete]}
# For doctor to check the way that events take.
eventing:
  - {apiGroups: [eventing.knative.dev], resources: [triggers], verbs: [list]}
  - {apiGroups: [sources.knative.dev], resources: [apiserversources], verbs: [list]}
# An event only names a cluster; the function reads it.
dask:
  - {apiGroups: [gateway.dask.org], resources: [daskclusters], verbs: [get, list]}
# To write a Service's URLs back.
annotate:
  - {apiGroups: [""], resources: [services], verbs: [patch]}

# These are the sources'.
watch-records:
  - {apiGroups: [traefik.io], resources: [ingressroutes, ingressroutetcps], verbs: [get, list, watch]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes, tlsroutes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
watch-dask:
  - {apiGroups: [gateway.dask.org], resources: [daskclusters], verbs: [get, list, watch]}
watch-services:
  - {apiGroups: [""], resources: [services], verbs: [get, list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
