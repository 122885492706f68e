package probe

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// Expectation is one of Serves, Holds, Lacks, ServesForeign, ServesObject and LacksObject.
type Expectation interface{ expectation() }

// Serves expects a revision to have its route's traffic or, if it is staged, to be able to take it.
type Serves struct {
	Record   *record.Record
	Revision *record.Revision
	Client   Client
	// Patience is how long a wait goes on once it is blocked.
	Patience time.Duration
	// Asked, if set, is when the request for the revision arrived. What a replica has said since then may count.
	Asked time.Time
	// Pods are the revision's, as they were read since then.
	Pods []*kube.PodState
	// ReadOnly does without a sentinel, so passing shows only that nothing speaks against the revision.
	ReadOnly bool
}

// BlockedPatience is the Patience for a route whose requests something else takes.
// That may have been deleted just before, and a proxy's throttle may hold that back.
const BlockedPatience = 4 * time.Second

// podsFresh is how long those Pods stand in for a new reading.
const podsFresh = roundTime / 2

// KnownServers returns a backend's, if it is a pod that has only just been read.
func (e Serves) KnownServers(b record.Backend) kube.Servers {
	if !b.SelectsPod() || time.Since(e.Asked) > podsFresh {
		return nil
	}
	if i := slices.IndexFunc(e.Pods, b.Pod.Runs); i >= 0 {
		return e.Pods[i].Servers(b.Port)
	}
	return nil
}

// Staged reports whether the revision is yet to get the traffic.
func (e Serves) Staged() bool { return e.Record.Tries(e.Revision) }

// Lacks expects no route of a tenant. Record narrows that to one route, and Revision to one revision of it.
type Lacks struct {
	Tenant   string
	Record   *record.Record
	Revision *record.Revision
	// Last is what is known of a deleted route.
	Last route.Result
	// CannotReturn is set if no replica that lacks the route now can still come to serve it, as one can that never saw it.
	CannotReturn bool
	// Held is set if that is known because all of them met Holds just before the delete.
	Held bool
}

// Holds expects a replica to have read a record's active revision, whether or not that serves.
type Holds struct{ Record *record.Record }

// IsDelete reports whether all of one route is expected to be gone.
func (e Lacks) IsDelete() bool { return e.Record != nil && e.Revision == nil }

// ObjectName names an object that someone else wrote.
type ObjectName struct {
	Protocol        route.Protocol
	Namespace, Name string
}

// Foreign is the first route of such an object.
type Foreign struct {
	// Host and Path are read from its rule, where that has them.
	Host, Path string
	// Revision changes with the object's spec, and never repeats.
	Revision string
	Reach    record.Reach
	// Detail is what its proxy needs to check it.
	Detail any
}

// ServesForeign expects the route of an object that someone else wrote.
type ServesForeign struct {
	*Foreign
	Client Client
	// Page is the path that a client opens.
	Page     string
	Patience time.Duration
}

// ServesObject expects all the rules of an object that someone else wrote to be served as they are now, with their endpoints, and none shadowed.
type ServesObject struct {
	Kind kube.Resource
	// Object is as it was read before the wait began.
	Object   json.RawMessage
	Patience time.Duration
	// MayRead reports whether the caller may learn of a namespace's Services.
	MayRead func(namespace string) bool
}

// EndpointsUnchecked is the warning for a destination of such an object that is no Service of the caller's.
func EndpointsUnchecked(kind, namespace, name string) string {
	return fmt.Sprintf("the endpoints of %s %s/%s were not checked, since it is no Service that this caller may read", kind, namespace, name)
}

// LacksObject expects no route from such an object. Without a name, it expects that of all that a namespace no longer has.
type LacksObject struct {
	Kind            kube.Resource
	Namespace, Name string
	// CannotReturn is as in Lacks.
	CannotReturn bool
}

func (Serves) expectation()        {}
func (Holds) expectation()         {}
func (Lacks) expectation()         {}
func (ServesForeign) expectation() {}
func (ServesObject) expectation()  {}
func (LacksObject) expectation()   {}

// recordOf returns the record that an expectation rests on, or nil.
func recordOf(expectation Expectation) *record.Record {
	switch e := expectation.(type) {
	case Serves:
		return e.Record
	case Lacks:
		return e.Record
	}
	return nil
}

// Overtaken reports whether a later state of its record has made an expectation pointless.
func Overtaken(expectation Expectation, now *record.Record) bool {
	switch e := expectation.(type) {
	case Serves:
		return now.Terminating() || (!now.Tries(e.Revision) && (e.Staged() || !now.Active.Is(e.Revision)))
	case Lacks:
		return now.Phase().Routed() && now.Tenant == e.Tenant
	}
	return false
}
