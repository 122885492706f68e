// Package journal keeps what was last announced of each route, and the time of its latest request. The record cannot:
// Kubernetes collects it with its owner while the function sleeps, and each write to it makes the proxy rebuild its table.
package journal

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/notes"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// Journal is in the function's own namespace.
type Journal struct {
	Kube      *kube.Client
	Namespace string
}

// Copy is a tenant's entries, by their route's id.
type Copy = notes.Copy[Entry]

// Read reads all of a tenant's entries, or at least those of some routes. With an error, the copy is empty.
func (j Journal) Read(ctx context.Context, tenant string, ids ...string) (*Copy, error) {
	entries, err := notes.Book[Entry]{Kube: j.Kube, Namespace: j.Namespace, Tenant: tenant, Topic: "journal", Pages: 64}.Read(ctx, ids...)
	if apierrors.IsForbidden(err) {
		err = fmt.Errorf("the journal of events needs the ClusterRole liveroute-notes in namespace %s: %w", j.Namespace, err)
	}
	return entries, err
}

// PassingFault returns an error of the journal's, or nil if that is full or forbidden. Routes do without it then, and the sweep says so.
func PassingFault(err error) error {
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsInvalid(err) {
		return nil
	}
	return err
}

// These keep an entry within about 800 bytes, and a usual one within 500.
const (
	mostData = 128
	mostName = 256
)

// Summary returns enough of a result to announce its route's end when nothing else is left of it.
func Summary(r route.Result) *route.Result {
	short := route.Route{Class: r.Class, Namespace: r.Namespace, Protocol: r.Protocol, Port: r.Port, Owner: r.Owner}
	if len(r.Host+r.Path) <= mostName {
		short.Host, short.Path = r.Host, r.Path
	}
	if len(r.Data) <= mostData {
		short.Data = r.Data
	}
	return &route.Result{ID: r.ID, Route: short, Status: route.Status{Revision: r.Status.Revision, Origin: r.Status.Origin, Change: r.Status.Change, Reason: r.Status.Reason}}
}

// SummaryOf is Summary for a revision, with the owner that it really has.
func SummaryOf(rev *record.Revision) *route.Result {
	r := route.Result{ID: rev.Route.Identity().ID(), Route: rev.Route, Status: route.Status{Revision: rev.ID, Origin: rev.Origin}}
	r.Owner = rev.NamedOwner()
	return Summary(r)
}
