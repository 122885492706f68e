# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-routes
  namespace: "jhub"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-routes}
subjects:
  - {kind: ServiceAccount, name: liveroute, namespace: "liveroute"}
