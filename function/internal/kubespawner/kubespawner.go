// Package kubespawner tells whether a pod is the one that a JupyterHub means, for the front doors that Hubs use.
package kubespawner

import (
	"encoding/json"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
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

// Recognize is a routing.Request's option of that name.
func Recognize(r route.Route, errorPage bool, annotations map[string]string) routing.Recognition {
	role := RoleOf(r)
	user, isUsers := annotations[userAnnotation]
	server, isNamed := annotations[serverAnnotation]
	meansHub := role.Hub || (errorPage && role.User+role.Service != "")
	switch {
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
