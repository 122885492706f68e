// Package routing adds, deletes and reads routes. Every change takes the same steps:
//
//	observe the record -> plan (pure) -> write -> confirm on every replica -> announce
//
// It names no proxy and no front door: a class brings the one, and a Request's options say what the other needs.
package routing

import (
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/activity"
	"github.com/liveroute/liveroute/function/internal/claims"
	"github.com/liveroute/liveroute/function/internal/classes"
	"github.com/liveroute/liveroute/function/internal/metrics"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// Service adds, deletes and reads routes. It keeps nothing past a request.
type Service struct {
	Kube     *kube.Client
	Settings *settings.Settings
	Classes  *classes.Set
	Claims   *claims.Registry
	Activity *activity.Keeper
	Metrics  *metrics.Metrics

	ledger   ledger
	dataKept atomic.Int64 // by all Tables
}

// Request says who asks, and how.
type Request struct {
	Tenant *settings.Tenant
	// Origin and Source make a route the request's own: the front door that it
	// came through, and what that door knows it by.
	Origin route.Origin
	Source string
	Cause  events.Cause

	// IsEvent is set for a request that a broker may repeat or deliver late. It
	// stamps the record even if it changes nothing, and its delete leaves a tombstone.
	IsEvent bool
	// EventTime is its place in the order of events. Zero counts as now.
	EventTime time.Time

	// AllowPending stores a route to a Service without endpoints, and neither waits for it nor announces it.
	AllowPending bool
	// AllowBlocked leaves a route pending, with no error, that every replica has but whose requests do not reach it.
	AllowBlocked bool
	// Recognize may be nil.
	Recognize Recognizer
	// Reclaim, if set, may give a route that was read from an earlier result back to the door that it came through.
	Reclaim func(Request, route.Route) Request
	// Treat, if set, tells from a route's data how it wants to be treated.
	Treat func(route.Route) Treatment
	// KeepOthersRoutes refuses to replace a route that is not the request's own.
	KeepOthersRoutes bool
	// KeepOriginIfUnchanged leaves a route with the door that it came through, if the add changes nothing else.
	KeepOriginIfUnchanged bool
	// AnyHost lifts the tenant's list of hosts, for a host that the door made up itself.
	AnyHost bool
	// NoDefaultHost leaves a route without a host as it is.
	NoDefaultHost bool
	// AlsoAllowTarget is an address that the route may point at, besides the tenant's.
	AlsoAllowTarget netip.Addr
	// BeyondQuota lets a short-lived route in although the tenant has all that it may.
	BeyondQuota bool

	// BestEffortDelete lets a delete succeed once it is written, and leaves to the sweep what it could not finish.
	BestEffortDelete bool
	// DeleteOnlyOwn makes a route that is not the request's own NotFound.
	DeleteOnlyOwn bool
	// DeletionKey names the fact that ends the route, where several requests may
	// tell of it. Their route.deleted then has one id, and no revision.
	DeletionKey string
	// QuietIfAbsent announces nothing for the delete of a route that has no record.
	QuietIfAbsent bool

	// QuietIfUnchanged announces nothing for an add that changes nothing, unless the record owes its event.
	QuietIfUnchanged bool
	// NoSink keeps the outcome from the sink.
	NoSink bool
	// AnnounceEventually is for a request that nobody may repeat. The record owes
	// its route.ready from the first write on, so that a sweep makes up for any fault.
	AnnounceEventually bool
}

// Treatment is what a route gets although it has no field to ask for it.
type Treatment struct {
	// DiesWithTarget has it owned by the Service or the pod that its target is a name of.
	DiesWithTarget bool
	// Passes503 leaves every 503 to the client, even if the proxy's own is then not replaced by the error page.
	Passes503 bool
}

// owns reports whether a revision came through the request's door, from its source.
func (req Request) owns(rev *kube.Revision) bool {
	return rev.Origin == req.Origin && rev.Source == req.Source
}

func (req Request) defaults() route.Defaults {
	defaults := req.Tenant.Defaults()
	if req.NoDefaultHost {
		defaults.Host = ""
	}
	return defaults
}

func (req Request) hasSink() bool { return !req.NoSink && req.Tenant.Sink != nil }

// Outcome is what came of a request. With an error, it holds what is known.
type Outcome struct {
	Result route.Result
	// Existed tells whether the route was there before.
	Existed bool
	// Action is as in a route.Preview.
	Action string
	// AddressUnknown is set if the result's URL lacks its start only because that could not be read just now.
	AddressUnknown bool
	// Vacant is set if the route is pending because it has nothing to send requests to yet.
	Vacant bool
	// WhyNotMore says why some evidence for ready could not be had.
	WhyNotMore string
	Event      *event.Event
}
