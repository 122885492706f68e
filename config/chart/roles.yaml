# The rules of each ClusterRole. They are bound one namespace at a time, but for token-review, neighbours, and for what patterns need.
routes:
  - {apiGroups: [traefik.io], resources: [ingressroutes, ingressroutetcps], verbs: [get, list, create, update, delete]}
  - {apiGroups: [traefik.io], resources: [middlewares, serverstransports, traefikservices], verbs: [get, list, create, delete]}
  - {apiGroups: [""], resources: [services, endpoints], verbs: [get, list, create, delete]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, create, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, patch]} # templates/pod-label.yaml narrows patch to one label
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes, tlsroutes], verbs: [get, list, create, update, delete]}
traefik:
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  - {apiGroups: [""], resources: [services], verbs: [get]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [gateways], verbs: [get]}
neighbours:
  - {apiGroups: [traefik.io], resources: [ingressroutes, ingressroutetcps], verbs: [list]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes, tlsroutes], verbs: [list]}
self:
  - {apiGroups: [serving.knative.dev], resources: [services], resourceNames: [liveroute], verbs: [get]}
notes:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, create, update]}
token-review:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
claims:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, update, delete]}
eventing:
  - {apiGroups: [eventing.knative.dev], resources: [triggers], verbs: [list]}
  - {apiGroups: [sources.knative.dev], resources: [apiserversources], verbs: [list]}
warn:
  - {apiGroups: [""], resources: [events], verbs: [create]}
dask:
  - {apiGroups: [gateway.dask.org], resources: [daskclusters], verbs: [get, list]}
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
