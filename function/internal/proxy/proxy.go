// Package proxy is all that the rest of liveroute knows of a proxy: how a record
// is rendered for it, and how to learn what its replicas serve.
package proxy

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// Renderer turns records into the objects that a proxy reads. It does no I/O.
type Renderer interface {
	// Adapt changes a wanted revision into one that the proxy can express, or refuses it.
	Adapt(want *kube.Revision, around Surroundings) error
	// Rival returns the protocol whose routes cannot share a host with r, or nothing.
	Rival(r route.Route) route.Protocol
	// Object returns the object that holds a record.
	Object(rec *kube.Record) (metav1.Object, error)
	// Children returns the other objects that one of the record's revisions needs.
	Children(rec *kube.Record, rev *kube.Revision) []kube.Child
	// UpToDate reports whether a stored record's object is what Object would return.
	UpToDate(rec *kube.Record) bool
}

// Surroundings is what Adapt may need to know of the cluster.
type Surroundings struct {
	// ErrorPageService is the Service that the error page names, if that exists.
	ErrorPageService *corev1.Service
	// OthersNamespaces are those in which other tenants have routes on the same proxy.
	OthersNamespaces []string
}

// Confirmer asks a proxy's replicas. Each method takes many items, asks what they
// have in common once, and returns one answer for each, in order.
type Confirmer interface {
	// Fit changes revisions to suit the replicas that run now. One that gets an error is left as it was.
	Fit(ctx context.Context, revisions ...*kube.Revision) []error
	// Check asks every replica once.
	Check(ctx context.Context, expectations ...Expectation) []Report
	// Await asks until every replica meets every expectation, or ctx ends.
	Await(ctx context.Context, expectations ...Expectation) []Report
}

// Report is what the replicas said to one expectation.
type Report struct {
	route.Replicas
	// Detail says why not all of them met it.
	Detail string
}

// Passed reports whether there are replicas, and all of them met the expectation.
func (r Report) Passed() bool { return r.Total > 0 && r.Confirmed == r.Total }

// Expectation is one of the four types below. A confirmer fails one that it has no evidence for.
type Expectation interface{ expectation() }

// Serves expects a revision to have its route's traffic or, if it is staged, to be able to take it.
type Serves struct {
	Record   *kube.Record
	Revision *kube.Revision
}

// Lacks expects no route of a tenant. Record narrows that to one route, and Revision to one revision of it.
type Lacks struct {
	Tenant   string
	Record   *kube.Record
	Revision *kube.Revision
}

// ServesForeign expects the route of an object that someone else wrote.
type ServesForeign struct{ Object *kube.Foreign }

// LacksForeign expects no route from an object that someone else wrote.
type LacksForeign struct {
	Protocol        route.Protocol
	Namespace, Name string
}

func (Serves) expectation()        {}
func (Lacks) expectation()         {}
func (ServesForeign) expectation() {}
func (LacksForeign) expectation()  {}
