package claims

import (
	"maps"
	"slices"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/record"
)

// census is the routes on a claim's host or port. It must be newer than the claim.
type census struct {
	at      time.Time
	records []*record.Record
	// unread holds, for each place that could not be read, the tenants that may have routes there.
	unread map[string][]string
}

// Covers reports whether a claim already gives a tenant all that a route needs.
func Covers(s *settings.Settings, c *record.Claim, tenant string, r route.Route) bool {
	r.Namespace = s.PlaceOf(tenant, r.Namespace)
	return covers(c, tenant, r)
}

// covers takes a route with its place for a namespace.
func covers(c *record.Claim, tenant string, r route.Route) bool {
	id := r.Identity().ID()
	for _, ticket := range c.Tickets {
		if ticket.ID == id && ticket.Namespace != r.Namespace {
			return false
		}
	}
	return c.Holder(r.Path) == tenant && slices.Contains(c.Namespaces, r.Namespace) && (c.Depth == 0 || r.Protocol == route.HTTP)
}

// Outdated reports whether a claim would change if the given records were all its routes.
func Outdated(s *settings.Settings, c *record.Claim, records []*record.Record, now time.Time) bool {
	count := census{at: now}
	for _, rec := range records {
		count.records = append(count.records, inPlace(rec, s.PlaceOf(rec.Tenant, rec.Namespace)))
	}
	next, _ := fitToRoutes(c, count)
	return next.Changed()
}

func clone(c *record.Claim) *record.Claim {
	next := *c
	next.Paths, next.Tickets, next.Namespaces = maps.Clone(c.Paths), maps.Clone(c.Tickets), slices.Clone(c.Namespaces)
	return &next
}

// fitToRoutes returns the claim with no more and no less than its routes need, and
// those routes. It leaves out a route on what another tenant holds and uses.
func fitToRoutes(c *record.Claim, count census) (*record.Claim, []*record.Record) {
	type holding struct{ tenant, part string }
	records := slices.Concat(count.records, presumedRoutes(c, count.unread))
	inUse := map[holding]bool{{c.Tenant, ""}: c.Reserved || c.Depth > 0}
	for _, rec := range records {
		inUse[holding{rec.Tenant, c.Part(rec.Active.Route.Path)}] = true
	}
	for _, ticket := range c.Tickets {
		if !count.at.After(ticket.Expires) {
			inUse[holding{ticket.Tenant, c.Part(ticket.Path)}] = true
		}
	}
	records = slices.DeleteFunc(records, func(rec *record.Record) bool {
		path := rec.Active.Route.Path
		return c.Holder(path) != rec.Tenant && inUse[holding{c.Holder(path), c.Part(path)}]
	})
	// A claim that was lost goes to the first, and an open host was most likely the root's.
	slices.SortStableFunc(records, func(a, b *record.Record) int {
		return len(route.Segments(a.Active.Route.Path)) - len(route.Segments(b.Active.Route.Path))
	})
	next := clone(c)
	if !inUse[holding{c.Tenant, ""}] {
		next.Tenant = ""
	}
	next.Settle(records)
	return next, records
}

// presumedRoutes stands in for the routes that the claim places in a namespace
// that could not be read, so that their tenants keep what they hold.
func presumedRoutes(c *record.Claim, unread map[string][]string) (records []*record.Record) {
	for _, namespace := range c.Namespaces {
		for _, tenant := range unread[namespace] {
			paths := c.PathsOf(tenant)
			if c.Tenant == tenant {
				paths = append(paths, "/")
			}
			for _, path := range paths {
				r := route.Route{Protocol: route.HTTP, Path: path}
				records = append(records, &record.Record{Namespace: namespace, ID: r.Identity().ID(), Tenant: tenant, Active: &record.Revision{Route: r}})
			}
		}
	}
	return records
}

// needsCensus is true where there is no claim, since routes may be older than
// claims, and where the claim says no, since its routes may all be gone.
func needsCensus(c *record.Claim, ticket record.Ticket) bool {
	_, err := clone(c).Take(ticket)
	return !c.Exists() || err != nil
}

// taking is a claim as it should be once a route has taken it.
type taking struct {
	claim  *record.Claim
	ticket string // its name in the claim
	// gained is set if the tenant did not hold the host, port or path before.
	gained bool
}

// planTake gives a ticket's tenant what its route needs. count may be nil unless needsCensus.
func planTake(c *record.Claim, ticket record.Ticket, count *census) (taking, error) {
	next := clone(c)
	if count != nil {
		next, _ = fitToRoutes(c, *count)
	}
	name, err := next.Take(ticket)
	if err != nil && next.Holder(ticket.Path) != "" && next.Holder(ticket.Path) != ticket.Tenant {
		err = TakenError{err}
	}
	return taking{claim: next, ticket: name, gained: c.Holder(ticket.Path) != ticket.Tenant}, err
}

// planReserve keeps a host for a tenant, open to others at a depth.
func planReserve(c *record.Claim, tenant string, depth int, count census) (*record.Claim, error) {
	next, records := fitToRoutes(c, count)
	return next, next.Reserve(tenant, depth, records)
}

// planUnreserve ends a tenant's reservation, and frees what it holds without a route.
func planUnreserve(c *record.Claim, tenant string, count census) (*record.Claim, error) {
	if !c.Involves(tenant) {
		if c.Reserved {
			return nil, c.Taken("")
		}
		return c, nil
	}
	next := clone(c)
	next.Reserved = c.Reserved && c.Tenant != tenant
	// Routes that cannot be seen do not count against the tenant's own word.
	unread := map[string][]string{}
	for namespace, tenants := range count.unread {
		unread[namespace] = slices.DeleteFunc(slices.Clone(tenants), func(name string) bool { return name == tenant })
	}
	count.unread = unread
	if next, _ = fitToRoutes(next, count); next.Reserved && !next.Changed() {
		return nil, c.Taken("")
	}
	return next, nil
}

// stillGaining reports whether another request of the tenant may have gained the claim, and not yet found it undisputed.
func stillGaining(c *record.Claim, tenant string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.Tickets)), func(ticket record.Ticket) bool { return ticket.Tenant == tenant })
}

// disputed reports whether another tenant has, or may have, a route on what the claim now gives to this one.
func disputed(before, c *record.Claim, tenant string, count census) bool {
	return slices.ContainsFunc(slices.Concat(count.records, presumedRoutes(before, count.unread)), func(rec *record.Record) bool {
		return rec.Tenant != tenant && c.Holder(rec.Active.Route.Path) == tenant
	})
}
