package manifests

// folder is a kustomize folder below config, which gets the objects that some values add to the chart.
// Its kustomization.yaml and its patches are written by hand.
type folder struct {
	path string
	// values are as for helm's --set.
	values string
	// after holds the components that it is listed after. It has their values too, and leaves their objects to them.
	after []folder
	// files says where an object goes, by its name or else by its kind. Rights go to rbac.yaml.
	files map[string]string
}

// base gets all that the chart renders by default.
var base = folder{path: "base/support", files: map[string]string{
	"Service":                          "../service.yaml",
	"CronJob":                          "sweep.yaml",
	"ValidatingAdmissionPolicy":        "pod-label.yaml",
	"ValidatingAdmissionPolicyBinding": "pod-label.yaml",
	"liveroute-traefik":                "rbac-traefik.yaml",
}}

var (
	eventing = folder{path: "components/eventing", values: "eventing.enabled=true", files: map[string]string{
		"Broker":          "broker.yaml",
		"Trigger":         "broker.yaml",
		"EventPolicy":     "policy.yaml",
		"ApiServerSource": "records.yaml",
		"EventType":       "types.yaml",
	}}
	jupyterhub = folder{path: "components/jupyterhub", values: "namespaces={jhub},jupyterhub.enabled=true"}
)

var components = []folder{
	eventing,
	jupyterhub,
	{path: "components/all-namespaces", values: "allNamespaces=true"},
	{path: "components/apps", values: "namespaces={apps}"},
	{path: "components/neighbours", values: "settings.confirm=traffic"},
	// The operator binds the roles in the tenants' real namespaces, so these name none that is new.
	{path: "components/tenants", values: "tenants.team-a.namespaces={liveroute},tenants.team-b.namespaces={liveroute}"},
	{
		path:   "components/dask",
		values: "namespaces={dask-gateway},dask.enabled=true",
		after:  []folder{eventing},
		files:  map[string]string{"ApiServerSource": "source.yaml", "NetworkPolicy": "policy.yaml"},
	},
	{
		path:   "components/jupyterhub-broker",
		values: "jupyterhub.broker=true",
		after:  []folder{eventing, jupyterhub},
		files:  map[string]string{"Service": "outcomes.yaml", "Trigger": "outcomes.yaml"},
	},
	{
		path:   "components/services",
		values: "namespaces={spark},services.enabled=true",
		after:  []folder{eventing},
		files:  map[string]string{"ApiServerSource": "source.yaml"},
	},
}
