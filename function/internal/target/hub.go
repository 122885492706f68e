package target

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// The annotations that KubeSpawner gives a user's pod.
const (
	userAnnotation   = "hub.jupyter.org/username"
	serverAnnotation = "hub.jupyter.org/servername"
)

// Role is what a Hub's data says about a route.
type Role struct {
	Hub        bool   `json:"hub"`
	User       string `json:"user"`
	ServerName string `json:"server_name"`
	Service    string `json:"service"`
}

// RoleOf reads a route's data, or that part of it which the Hub's broker proxy fills. Other data gives no role.
func RoleOf(r route.Route) Role {
	var data struct {
		Role
		Nested *Role `json:"jupyterhub"`
	}
	// A stock Hub sets jupyterhub to true, which leaves Nested empty and the rest as it should be.
	if _ = json.Unmarshal(r.Data, &data); data.Nested != nil && *data.Nested != (Role{}) {
		return *data.Nested
	}
	return data.Role
}

// FromHub reports whether a route's data bears the key by which a Hub knows its own.
func FromHub(r route.Route) bool {
	var data struct{ JupyterHub json.RawMessage }
	return json.Unmarshal(r.Data, &data) == nil && data.JupyterHub != nil
}

// isHubsServer reports whether a route is owned by the Service or the pod that its target is a name of. A Hub can send only a target.
func isHubsServer(r route.Route) bool { return FromHub(r) && RoleOf(r).User != "" }

// recognizeHolder tells whether a pod is the one meant by the route's target, or by its error page.
func (r *Resolver) recognizeHolder(ctx context.Context, errorPage bool, pod *kube.PodState) (recognition, error) {
	known := recognize(r.route, errorPage, pod)
	if known != unknown || !isHubsServer(r.route) {
		return known, nil
	}
	// Where KubeSpawner starts the servers, a pod without its annotations is none of them.
	used, err := inUse(ctx, r.store.Client, r.req.Tenant.Defaults().Namespace)
	if used {
		known = stranger
	}
	return known, err
}

func recognize(r route.Route, errorPage bool, pod *kube.PodState) recognition {
	role := RoleOf(r)
	user, isUsers := pod.Annotations[userAnnotation]
	server, isNamed := pod.Annotations[serverAnnotation]
	meansHub := role.Hub || (errorPage && role.User+role.Service != "")
	switch {
	case FromHub(r) && (meansHub || role.User != "") && isJobs(pod):
		return stranger
	case meansHub && !isUsers:
		return meant
	case meansHub:
		return stranger
	case role.User == "" || !isUsers:
		return unknown
	case user != role.User || (isNamed && server != role.ServerName):
		return stranger
	}
	return meant
}

// isJobs reports whether a pod is Dask's or Spark's, which may bear the annotations of the user who started it.
func isJobs(pod *kube.PodState) bool {
	return strings.HasPrefix(pod.Labels["app.kubernetes.io/component"], "dask-") || pod.Labels["dask.org/component"]+pod.Labels["spark-role"] != ""
}

// inUse looks for signs of KubeSpawner in a Hub's namespace: a pod with the label that it and the
// Hub's chart give theirs, or its annotation on one of a few pods that have routes.
func inUse(ctx context.Context, client *kube.Client, namespace string) (bool, error) {
	if pods, err := client.SomePods(ctx, namespace, "app=jupyterhub"); len(pods) > 0 || err != nil {
		return len(pods) > 0, err
	}
	routed, err := client.SomePods(ctx, namespace, kube.PodLabel)
	return slices.ContainsFunc(routed, func(pod *kube.PodState) bool { return pod.Annotations[userAnnotation] != "" }), err
}
