// Package proxy is all that the rest of liveroute knows of a proxy: how a record
// is rendered for it, and how to learn what its replicas serve.
package proxy

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/kube"
)

// Proxy is what one class's proxy offers.
type Proxy struct {
	Renderer
	Confirmer
	Locate Locator
	// Meter is nil unless the class keeps its routes' activity.
	Meter Meter
}

// Locator returns the URL, but for a route's own host and path, at which the outside reaches it.
// The address may be missing. known is false if something could not be read just now.
type Locator func(context.Context, route.Route) (base url.URL, known bool)

// Renderer turns records into the objects that a proxy reads. It does no I/O.
type Renderer interface {
	// Adapt changes a wanted revision into one that the proxy can express, or refuses it.
	Adapt(want *kube.Revision, around Surroundings) error
	// Rival returns the protocol whose routes cannot share a host with r, or nothing.
	Rival(r route.Route) route.Protocol
	// Clash returns the test of whether another route's revision and want would change
	// what each other does. It is nil if want cannot clash with any.
	Clash(want *kube.Revision) func(other *kube.Revision) error
	// Object returns the object that holds a record.
	Object(rec *kube.Record) (metav1.Object, error)
	// Children returns the other objects that one of the record's revisions needs.
	Children(rec *kube.Record, rev *kube.Revision) []kube.Child
	// UpToDate reports whether a stored record's object is what Object would return.
	UpToDate(rec *kube.Record) bool
}

// Surroundings is what Adapt may need to know of the cluster.
type Surroundings struct {
	// Services are those of the namespace that the destinations name.
	Services []*corev1.Service
	// ErrorPageService is the Service that the error page names, if that exists.
	ErrorPageService *corev1.Service
	// OthersNamespaces are those in which other tenants have routes on the same proxy.
	OthersNamespaces []string
	// OthersReach, if set, also tells of those that they have by a pattern.
	OthersReach func(namespace string) bool
}

// Confirmer asks a proxy's replicas. Each method takes many items, asks what they
// have in common once, and returns one answer for each, in order.
type Confirmer interface {
	// Fitter returns a Fit. It may begin to ask at once, while its caller is still busy with the revisions.
	Fitter(ctx context.Context) Fit
	// Check asks every replica once.
	Check(ctx context.Context, expectations ...Expectation) []Report
	// Survey is Check for a whole table. It asks each replica one question if it can, and spares
	// the backends if it can. A route that there was no time for gets an empty report.
	Survey(ctx context.Context, routes ...Serves) []Report
	// Await asks until every replica meets every expectation, or ctx ends.
	Await(ctx context.Context, expectations ...Expectation) []Report
}

// Meter reads how far the replicas have counted the requests that backends answered.
// With an error, the Reading is that of the other replicas.
type Meter func(ctx context.Context) (Reading, error)

// Reading returns a mark for each of a route's counters. A mark that was not there before stands for a request.
type Reading func(*kube.Record) []Mark

// Mark is how one counter of one replica stands.
type Mark struct{ Replica, Value string }

// Fit changes revisions to suit the replicas that run now, and the other routes that those have.
// One that gets an error is left as it was. One that has an ID is serving, and must go on doing so.
type Fit func(revisions ...*kube.Revision) []error

// Report is what the replicas said to one expectation. It is Blocked if they all have
// the revision, but something that is not the route's own keeps a client's request from it.
type Report = replicas.Report

// Expectation is one of the four types below. A confirmer fails one that it has no evidence for.
type Expectation interface{ expectation() }

// Serves expects a revision to have its route's traffic or, if it is staged, to be able to take it.
type Serves struct {
	Record   *kube.Record
	Revision *kube.Revision
	Client   Client
	// Patience is how long a wait goes on once it is blocked.
	Patience time.Duration
	// Asked, if set, is when the request for the revision arrived. What a replica has said since then may count.
	Asked time.Time
}

// Client is how the request for a route's URL arrives.
type Client struct {
	// Host is empty where the URL is only a path.
	Host  string
	HTTPS bool
	// Port is empty for the scheme's usual one.
	Port string
}

// ClientOf returns the client of a route with a host, or without one, at a base URL.
func ClientOf(base url.URL, host string) Client {
	c := Client{Host: strings.ToLower(cmp.Or(host, base.Hostname())), HTTPS: base.Scheme == "https", Port: base.Port()}
	if (c.HTTPS && c.Port == "443") || (!c.HTTPS && c.Port == "80") {
		c.Port = ""
	}
	return c
}

// Lacks expects no route of a tenant. Record narrows that to one route, and Revision to one revision of it.
type Lacks struct {
	Tenant   string
	Record   *kube.Record
	Revision *kube.Revision
	// Last is what is known of a deleted route.
	Last route.Result
}

// ServesForeign expects the route of an object that someone else wrote.
type ServesForeign struct {
	Object *kube.Foreign
	Client Client
	// Page is the path that a client opens.
	Page string
}

// LacksForeign expects no route from an object that someone else wrote.
type LacksForeign struct {
	Protocol        route.Protocol
	Namespace, Name string
}

func (Serves) expectation()        {}
func (Lacks) expectation()         {}
func (ServesForeign) expectation() {}
func (LacksForeign) expectation()  {}
