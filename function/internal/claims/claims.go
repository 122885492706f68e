// Package claims decides which tenant holds a host or a TCP port.
//
// A tenant that holds a claim adds routes without writing to it: it writes the
// route, and then reads the claim again. A tenant that gains a claim does the
// reverse: it writes the claim, and then reads the routes again. So of two that
// race, at least one sees the other, and gives way.
package claims

import (
	"context"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// ticketGrace is how long after a request's deadline the API server might still apply its write.
const ticketGrace = 2 * time.Minute

// TakenError is the refusal of a route whose host, port or path is another tenant's.
type TakenError struct{ error }

func (e TakenError) Unwrap() error { return e.error }

// Registry reads and changes the claims.
type Registry struct {
	Store    *record.Store
	Settings *settings.Settings
}

// Needed is false where no other tenant and no second namespace could compete for a route.
func Needed(s *settings.Settings, t *settings.Tenant, r route.Route) bool {
	return s.Claims && s.Classes[r.Class] != nil && (r.Host != "" || r.Port != 0 || len(t.Places()) > 1)
}

// Guard is for the write that creates a route's record, during which the tenant must hold the route's claim.
func (reg *Registry) Guard(t *settings.Tenant, r route.Route) kube.Guard {
	var ticket string
	return kube.Guard{
		Before: func(ctx context.Context) (err error) {
			ticket, err = reg.take(ctx, t, r)
			return err
		},
		After: func(ctx context.Context) error {
			if ticket != "" { // which has kept the claim from being freed
				return nil
			}
			return reg.Hold(ctx, t, r)
		},
		Release: func(ctx context.Context, unwritten error) {
			// After any other error the write may yet arrive, so the ticket has to run out.
			if ticket != "" && (unwritten == nil || kube.IsRefusal(unwritten)) {
				reg.returnTicket(ctx, t, record.ClaimOf(r.Identity()), ticket, unwritten == nil)
			}
		},
	}
}

// Hold takes the claim of a route that exists, unless the tenant has it already.
func (reg *Registry) Hold(ctx context.Context, t *settings.Tenant, r route.Route) error {
	ticket, err := reg.take(ctx, t, r)
	if ticket != "" {
		reg.returnTicket(ctx, t, record.ClaimOf(r.Identity()), ticket, true)
	}
	return err
}

// Check returns the refusal that a route's claim would meet. It writes nothing.
func (reg *Registry) Check(ctx context.Context, t *settings.Tenant, r route.Route) error {
	if !Needed(reg.Settings, t, r) {
		return nil
	}
	claim, err := reg.load(ctx, record.ClaimOf(r.Identity()))
	if err == nil {
		_, err = reg.decideTake(ctx, claim, t, r)
	}
	return err
}

// Release frees what a claim holds beyond its routes, and reports whether that was all of it.
func (reg *Registry) Release(ctx context.Context, key record.ClaimKey) (freed bool, err error) {
	claim, err := reg.edit(ctx, key, func(claim *record.Claim) (*record.Claim, error) {
		count, err := reg.count(ctx, claim, nil, claim.Namespaces)
		claim, _ = fitToRoutes(claim, count)
		return claim, err
	})
	return err == nil && claim.Exists() && claim.Tenant == "", err
}

// ReleaseFor is Release after the delete of a tenant's route. It counts the claim's routes only if the first that it meets does not need all that the deleted one did.
func (reg *Registry) ReleaseFor(ctx context.Context, t *settings.Tenant, r route.Route) error {
	key, place, stillNeeded := record.ClaimOf(r.Identity()), reg.Settings.PlaceOf(t.Name, r.Namespace), false
	claim, err := reg.load(ctx, key)
	if err != nil {
		return err
	}
	first := record.Page{Kind: reg.Settings.Classes[r.Class].Renderer.Kinds().HTTP, Namespace: settings.ScopeOf(place), Size: 1}
	_, _, _ = reg.Store.RecordsOn(ctx, first, record.Selection{Tenant: t.Name, Claim: &key}, func(other *record.Record) {
		stillNeeded = other.Phase().Routed() && reg.holds(place, t.Name, other.Namespace) && claim.Part(other.Active.Route.Path) == claim.Part(r.Path)
	})
	if !stillNeeded {
		_, err = reg.Release(ctx, key)
	}
	return err
}

// All returns the stored claims of the configured classes. Without a file there are none.
func (reg *Registry) All(ctx context.Context) (map[record.ClaimKey]*record.Claim, error) {
	byKey := map[record.ClaimKey]*record.Claim{}
	if !reg.Settings.Claims {
		return byKey, nil
	}
	all, err := reg.Store.Claims(ctx, reg.Settings.Namespace)
	if err != nil {
		return nil, err
	}
	for _, claim := range all {
		if reg.Settings.Classes[claim.Class] != nil {
			byKey[claim.ClaimKey] = claim
		}
	}
	return byKey, nil
}

// take makes the claim cover a route. It returns the name of the ticket that it
// put in the claim, or nothing if the claim needed no change.
func (reg *Registry) take(ctx context.Context, t *settings.Tenant, r route.Route) (ticket string, err error) {
	if !Needed(reg.Settings, t, r) {
		return "", nil
	}
	var plan taking
	var before *record.Claim
	key := record.ClaimOf(r.Identity())
	write := func() error {
		_, err := reg.edit(ctx, key, func(claim *record.Claim) (_ *record.Claim, err error) {
			before = claim
			plan, err = reg.decideTake(ctx, claim, t, r)
			return plan.claim, err
		})
		return err
	}
	undisputed := kube.Guard{After: func(ctx context.Context) error {
		if !plan.gained && !stillGaining(before, t.Name) {
			return nil
		}
		return reg.checkUndisputed(ctx, before, plan.claim, t)
	}}
	takeBack := func(ctx context.Context, _ error) { reg.returnTicket(ctx, t, key, plan.ticket, false) }
	if err := kube.Guarded(ctx, write, takeBack, undisputed); err != nil {
		return "", err
	}
	return plan.ticket, nil
}

func (reg *Registry) decideTake(ctx context.Context, claim *record.Claim, t *settings.Tenant, r route.Route) (taking, error) {
	if r.Namespace = reg.Settings.PlaceOf(t.Name, r.Namespace); covers(claim, t.Name, r) {
		return taking{claim: claim}, nil
	}
	expires := time.Now().Add(reg.Settings.Timeout + ticketGrace).UTC()
	ticket := record.Ticket{Tenant: t.Name, ID: r.Identity().ID(), Namespace: r.Namespace, Path: r.Path, Expires: expires}
	var count *census
	if needsCensus(claim, ticket) {
		all, err := reg.countAll(ctx, claim, t)
		if err != nil {
			return taking{}, err
		}
		count = &all
	}
	return planTake(claim, ticket, count)
}

// checkUndisputed refuses a claim just gained if its last holder wrote a route meanwhile.
func (reg *Registry) checkUndisputed(ctx context.Context, before, claim *record.Claim, t *settings.Tenant) error {
	if len(reg.Settings.Classes[claim.Class].Tenants) == 1 {
		return nil
	}
	count, err := reg.countAll(ctx, before, t)
	if err == nil && disputed(before, claim, t.Name, count) {
		err = claim.Taken("")
	}
	return err
}

// returnTicket takes a ticket out of its claim. If that fails, the ticket runs out.
func (reg *Registry) returnTicket(ctx context.Context, t *settings.Tenant, key record.ClaimKey, ticket string, used bool) {
	if !used {
		reg.giveBack(ctx, t, key, func(claim *record.Claim) { delete(claim.Tickets, ticket) })
		return
	}
	_, _ = reg.edit(ctx, key, func(claim *record.Claim) (*record.Claim, error) {
		delete(claim.Tickets, ticket)
		return claim, nil
	})
}

// giveBack undoes a tenant's change to a claim, and leaves it to whoever has routes there.
func (reg *Registry) giveBack(ctx context.Context, t *settings.Tenant, key record.ClaimKey, undo func(*record.Claim)) {
	_, _ = reg.edit(ctx, key, func(claim *record.Claim) (*record.Claim, error) {
		undo(claim)
		count, err := reg.countAll(ctx, claim, t)
		claim, _ = fitToRoutes(claim, count)
		return claim, err
	})
}

func (reg *Registry) load(ctx context.Context, key record.ClaimKey) (*record.Claim, error) {
	return reg.Store.LoadClaim(ctx, reg.Settings.Namespace, key)
}

// edit stores what change makes of a claim, by compare-and-swap, and returns that.
func (reg *Registry) edit(ctx context.Context, key record.ClaimKey, change func(*record.Claim) (*record.Claim, error)) (claim *record.Claim, err error) {
	err = kube.Retry(ctx, func() (err error) {
		if claim, err = reg.load(ctx, key); err != nil {
			return err
		}
		if claim, err = change(claim); err != nil {
			return err
		}
		return reg.Store.SaveClaim(ctx, reg.Settings.Namespace, claim)
	})
	return claim, err
}
