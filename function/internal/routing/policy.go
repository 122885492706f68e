package routing

import (
	"net/netip"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
)

// Policy is how one kind of caller needs its requests treated. A front door picks one of those below.
type Policy struct {
	// isEvent is for a request that a broker may repeat or deliver late. It
	// stamps the record even if it changes nothing, and its delete leaves a tombstone.
	isEvent bool
	// allowPending stores a route to a Service without endpoints, and neither waits for it nor announces it.
	allowPending bool
	// allowBlocked leaves a route pending, with no error, that every replica has but whose requests do not reach it.
	allowBlocked bool
	// ordered has the request take its place among the route's others, even if it changes nothing.
	ordered bool
	// unlisted keeps a route of which nobody is to hear out of the journal.
	unlisted bool
	// keepOthersRoutes refuses to replace a route that is not the request's own.
	keepOthersRoutes bool
	// keepOriginIfUnchanged leaves a route with the door that it came through, if the add changes nothing else.
	keepOriginIfUnchanged bool
	// keepAllow leaves a route closed that someone has closed, for a caller that cannot say who may enter.
	keepAllow bool
	// deleteOnlyOwn makes a route that is not the request's own NotFound.
	deleteOnlyOwn bool
	// bestEffortDelete lets a delete succeed once it is written, and leaves to the sweep what it could not finish.
	bestEffortDelete bool
	// anyHostFor lifts the tenant's list of hosts for a protocol, whose hosts the door makes up itself.
	anyHostFor route.Protocol
	// alsoAllowTarget is an address that the route may point at, besides the tenant's.
	alsoAllowTarget netip.Addr
	// beyondQuota lets a short-lived route in although the tenant has all that it may.
	beyondQuota bool
}

// The policies.
var (
	// ForCaller is for one that waits for its answer, and sends the request again if that fails.
	ForCaller = Policy{ordered: true, keepOriginIfUnchanged: true}
	// ForEvent is for the same request from a broker.
	ForEvent = Policy{ordered: true, keepOriginIfUnchanged: true, isEvent: true}

	// ForHub is for a caller that exits over an error, and adds a route before its backend is up.
	ForHub = Policy{ordered: true, allowPending: true, allowBlocked: true, bestEffortDelete: true, deleteOnlyOwn: true, keepAllow: true}

	follower = Policy{keepOthersRoutes: true, deleteOnlyOwn: true}
	// ForService is for the routes of an annotated Service. A source sends one event
	// at a time, so what keeps one Service from being served must not be waited for.
	ForService = follower.with(func(p *Policy) { p.allowPending, p.allowBlocked = true, true })
	// ForCluster is for the routes of a DaskCluster, whose scheduler's name is made from the tenant's own namespace.
	ForCluster = follower.with(func(p *Policy) { p.anyHostFor = route.Passthrough })
	// ForClusterInSweep does not wait for a neighbour to go.
	ForClusterInSweep = ForCluster.with(func(p *Policy) { p.allowBlocked = true })

	// ForCanary is for the doctor's trial route.
	ForCanary = Policy{unlisted: true, allowBlocked: true, anyHostFor: route.HTTP, alsoAllowTarget: netip.MustParseAddr(probe.CanaryTarget), beyondQuota: true}
	// ForFailedCanary is for its delete, where the proxy has not confirmed its add.
	ForFailedCanary = ForCanary.with(func(p *Policy) { p.bestEffortDelete = true })

	forRepair = Policy{allowBlocked: true}
)

func (p Policy) with(change func(*Policy)) Policy {
	change(&p)
	return p
}
