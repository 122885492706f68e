// Package routing adds, deletes and repairs routes. Every change takes the same steps:
//
//	observe the record -> plan (pure) -> write -> confirm on every replica -> announce
//
// It names no proxy and no front door: the class supplies the proxy, and the door picks a Policy.
package routing

import (
	"cmp"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/claims"
	"github.com/liveroute/liveroute/function/internal/metrics"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/function/internal/target"
	"github.com/liveroute/liveroute/kube/record"
)

// Service changes routes. It keeps nothing past a request.
type Service struct {
	Store    *record.Store
	Settings *settings.Settings
	Catalog  *catalog.Catalog
	Claims   *claims.Registry
	Metrics  *metrics.Metrics

	ledger *ledger
}

// New returns the service for a catalog's routes.
func New(routes *catalog.Catalog, registry *claims.Registry, m *metrics.Metrics) *Service {
	return &Service{routes.Store, routes.Settings, routes, registry, m, new(ledger)}
}

// readingAhead returns a service whose store reads some records ahead.
func (s *Service) readingAhead(records []*record.Record) *Service {
	next, routes := *s, *s.Catalog
	routes.Store = s.Store.ReadingAhead(records)
	next.Store, next.Catalog = routes.Store, &routes
	return &next
}

// Request says who asks, and under which policy.
type Request struct {
	Policy
	Tenant *settings.Tenant
	// Origin and Source make a route the request's own: the front door that it
	// came through, and what that door knows it by.
	Origin route.Origin
	Source string
	Cause  events.Cause

	// EventTime is an event's place in the order of events. Zero counts as now.
	EventTime time.Time
	// Replaces, if set, is the only revision that an add may take the place of.
	Replaces string
	// End is why a delete is made, unless a caller has asked for it.
	End End
	// OnlyNews announces nothing for a request that changes nothing, unless the sink is owed its event.
	OnlyNews bool
	// NoSink keeps the outcome from the sink.
	NoSink bool
}

// End is why a route ends.
type End struct {
	Reason route.Ending
	// Key names that fact, where several requests may tell of it. Their route.deleted then has one id, and neither a revision nor a caller.
	Key string
}

// ending returns a result as the route.deleted of the request's delete has it.
func (req Request) ending(last route.Result) route.Result {
	last.Status.Reason, last.Status.Change = cmp.Or(req.End.Reason, route.Requested), req.Cause.Change
	if req.End.Key != "" {
		last.Status.Change = route.Change{}
	}
	return last
}

// Requester returns the request as the catalog knows it.
func (req Request) Requester() catalog.Requester {
	return catalog.Requester{Tenant: req.Tenant, Origin: req.Origin, Source: req.Source}
}

func (req Request) forTarget(class *settings.Class) target.Request {
	return target.Request{
		Tenant: req.Tenant, Class: class, Origin: req.Origin, Source: req.Source, EventTime: req.EventTime,
		AllowMissingService: req.allowPending, AlsoAllowTarget: req.alsoAllowTarget,
	}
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
	// NoEndpoints is set if the route is pending because it has nothing to send requests to yet.
	NoEndpoints bool
	// MissingEvidence says why some evidence for ready could not be had.
	MissingEvidence string
	Event           *event.Event
}
