// Package kubespawner tells whether a pod is the one that a JupyterHub means, for the front doors that Hubs use.
package kubespawner

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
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

// Treat is a routing.Request's option of that name. A Hub can send only a target, and expects what configurable-http-proxy does.
func Treat(r route.Route) routing.Treatment {
	fromHub := FromHub(r)
	return routing.Treatment{DiesWithTarget: fromHub && RoleOf(r).User != "", Passes503: fromHub}
}

// Reclaim is a routing.Request's option of that name. A Hub lists and deletes only the routes that are its own.
func Reclaim(req routing.Request, r route.Route) routing.Request {
	if r.Earlier.Origin != route.OriginJupyterHub || !FromHub(r) {
		return req
	}
	key := route.DecodePath(r.Path)
	if req.Tenant.HubHostRouting {
		key = r.Host + key
	}
	req.Origin, req.Source = route.OriginJupyterHub, "/"+strings.Trim(key, "/")
	return req
}

// Recognizer returns a routing.Request's option Recognize.
func Recognizer(client *kube.Client) routing.Recognizer {
	return func(ctx context.Context, t *settings.Tenant, r route.Route, errorPage bool, pod *kube.PodState) (routing.Recognition, error) {
		recognition := recognize(r, errorPage, pod)
		if recognition != routing.Unknown || !FromHub(r) || RoleOf(r).User == "" {
			return recognition, nil
		}
		// Where KubeSpawner starts the servers, a pod without its annotations is none of them.
		used, err := inUse(ctx, client, t.Defaults().Namespace)
		if used {
			recognition = routing.Stranger
		}
		return recognition, err
	}
}

func recognize(r route.Route, errorPage bool, pod *kube.PodState) routing.Recognition {
	role := RoleOf(r)
	user, isUsers := pod.Annotations[userAnnotation]
	server, isNamed := pod.Annotations[serverAnnotation]
	meansHub := role.Hub || (errorPage && role.User+role.Service != "")
	switch {
	case FromHub(r) && (meansHub || role.User != "") && isJobs(pod):
		return routing.Stranger
	case meansHub && !isUsers:
		return routing.Meant
	case meansHub:
		return routing.Stranger
	case role.User == "" || !isUsers:
		return routing.Unknown
	case user != role.User || (isNamed && server != role.ServerName):
		return routing.Stranger
	}
	return routing.Meant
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
