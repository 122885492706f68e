// Package route defines a route as callers write it: how it is read, its
// normal form, its limits, and the errors that refuse it. It does no I/O.
package route

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"time"
)

// Protocol says how Traefik picks the connections that belong to a route.
type Protocol string

// The protocols of a route.
const (
	HTTP        Protocol = "http"        // by host and path
	Passthrough Protocol = "passthrough" // TLS, by the server name in the handshake
	TCP         Protocol = "tcp"         // a whole port
)

// Limits on what a caller may send.
const (
	MaxBody         = 2 << 20
	MaxData         = 32 << 10
	MaxNesting      = 32
	MaxPath         = 2 << 10
	MaxSegments     = 12
	MaxDestinations = 100
	// MaxRoute bounds a route without its data, so that two revisions of it
	// fit in the 256 KiB that Kubernetes allows an object's annotations.
	MaxRoute = 32 << 10
	// MaxContent bounds the body for one route without its white space. It leaves room for any escapes.
	MaxContent = MaxData + 7*MaxRoute
)

// Route sends the traffic for a host and path, a server name or a port to one
// target or to several destinations.
type Route struct {
	Host         string          `json:"host,omitempty"`
	Path         string          `json:"path,omitempty"`
	Port         int             `json:"port,omitempty"`
	Protocol     Protocol        `json:"protocol,omitempty"`
	Target       string          `json:"target,omitempty"`
	Destinations []Destination   `json:"destinations,omitempty"`
	Namespace    string          `json:"namespace,omitempty"`
	Class        string          `json:"class,omitempty"`
	Owner        *Owner          `json:"owner,omitempty"`
	StripPrefix  bool            `json:"stripPrefix,omitempty"`
	Index        string          `json:"index,omitempty"`
	ErrorPage    *ErrorPage      `json:"errorPage,omitempty"`
	Probe        *Probe          `json:"probe,omitempty"`
	Sticky       bool            `json:"sticky,omitempty"`
	Allow        *Allow          `json:"allow,omitempty"`
	Data         json.RawMessage `json:"data,omitempty"`

	// Earlier is set by Parse for a route that was read from a result.
	Earlier Provenance `json:"-"`
}

// Provenance is the part of a result's status that counts when the result is added again.
type Provenance struct {
	Origin Origin `json:"origin,omitempty"`
	Pods   []Pod  `json:"pods,omitempty"`
}

// Pod is one that a route leads to, with the address that it had when the route was added.
type Pod struct {
	Name string `json:"name"`
	UID  string `json:"uid"`
	IP   string `json:"ip,omitempty"`
}

// Destination is a target, or a port of the pods that match a selector.
type Destination struct {
	Target   string            `json:"target,omitempty"`
	Selector map[string]string `json:"selector,omitempty"`
	Port     int               `json:"port,omitempty"`
	Weight   *int              `json:"weight,omitempty"`
}

// Owner is the object with which a route dies.
type Owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid,omitempty"`
}

// ErrorPage is the page shown when a route's backend is dead.
type ErrorPage struct {
	Target string `json:"target"`
	Path   string `json:"path,omitempty"`
}

// Probe asks that a real request reach the backend before a route is ready.
type Probe struct {
	Path string `json:"path,omitempty"`
}

// Origin names the front door through which a route came.
type Origin string

// The origins of a route.
const (
	OriginAPI        Origin = "api"
	OriginJupyterHub Origin = "jupyterhub"
	OriginDask       Origin = "dask"
	OriginService    Origin = "service"
)

// State is the outcome of asking Traefik about a route.
type State string

// The states of a route.
const (
	Ready   State = "ready"
	Pending State = "pending"
)

// Result is a route in normal form with what is known about it.
// It is valid input again.
type Result struct {
	ID string `json:"id"`
	Route
	Status Status `json:"status,omitzero"`
}

// Status is the part of a Result that the caller did not write.
// State and Replicas are set only where Traefik was just asked.
type Status struct {
	URL      string    `json:"url,omitempty"`
	Revision string    `json:"revision,omitempty"`
	Origin   Origin    `json:"origin,omitempty"`
	State    State     `json:"state,omitempty"`
	Detail   string    `json:"detail,omitempty"` // why the state is pending
	Replicas *Replicas `json:"replicas,omitempty"`
	// Pods are those that its targets and its error page stand for.
	Pods []Pod `json:"pods,omitempty"`
	// ConfirmedBy is the evidence for the state ready.
	ConfirmedBy Evidence `json:"confirmedBy,omitempty"`
	Warnings    Warnings `json:"warnings,omitempty"`
	// Owner is the object that the route dies with, as Kind/name. Only a listing with states has it.
	Owner string `json:"owner,omitempty"`
	// LastActivity is when liveroute last saw that the backend had answered a request. Only reading and listing give it.
	LastActivity time.Time `json:"lastActivity,omitzero"`
	// LostAt is when a sweep found that the route, which had been ready, is not.
	LostAt time.Time `json:"lostAt,omitzero"`
	Change
	// Reason is why the route was deleted.
	Reason Ending `json:"reason,omitempty"`
}

// Replicas counts the Traefik replicas that confirmed a route.
type Replicas struct {
	Confirmed int `json:"confirmed"`
	Total     int `json:"total"`
}

// Backends returns the route's destinations, a lone target being the only one.
func (r Route) Backends() []Destination {
	if r.Target != "" {
		return []Destination{{Target: r.Target}}
	}
	return r.Destinations
}

// User returns whose route it is, where its data says so as a Hub's or a Dask cluster's does.
func (r Route) User() string {
	var data struct {
		User, Username string
		JupyterHub     struct{ User string }
	}
	_ = json.Unmarshal(r.Data, &data) // a field of another type leaves the others as they should be
	return cmp.Or(data.JupyterHub.User, data.User, data.Username)
}

// Page returns the path at which a client opens a route in normal form. Without a
// final slash, the relative links of a page whose prefix is stripped would miss the route.
func (r Route) Page() string {
	if r.Index == "" && !r.StripPrefix {
		return r.Path
	}
	return strings.TrimSuffix(r.Path, "/") + cmp.Or(r.Index, "/")
}

// RedirectsToPage reports whether the route's URL is its bare path, which leads on to an index below it.
func (r Route) RedirectsToPage() bool { return r.Index != "" && r.Index != "/" }

// Marshal is json.Marshal without HTML escaping, which would respell a
// caller's data and could make it six times as long.
func Marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}
