# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: liveroute-watch-records
  namespace: "jhub"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: liveroute-watch-records}
subjects:
  - {kind: ServiceAccount, name: liveroute-source, namespace: "liveroute"}
