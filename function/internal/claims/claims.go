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
	"github.com/liveroute/liveroute/function/internal/cas"
	"github.com/liveroute/liveroute/function/internal/classes"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// ticketGrace is how long after a request's deadline the API server might still apply its write.
const ticketGrace = 2 * time.Minute

// TakenError is the refusal of a route whose host, port or path is another tenant's.
type TakenError struct{ error }

func (e TakenError) Unwrap() error { return e.error }

// Registry reads and changes the claims.
type Registry struct {
	Kube     *kube.Client
	Settings *settings.Settings
	Classes  *classes.Set
}

// Needed is false where no other tenant and no second namespace could compete for a route.
func Needed(s *settings.Settings, t *settings.Tenant, r route.Route) bool {
	return s.Claims && s.Classes[r.Class] != nil && (r.Host != "" || r.Port != 0 || len(t.Places()) > 1)
}

// WhileHolding calls write, which creates a route's record, while the tenant holds the
// route's claim. If write succeeds and WhileHolding still fails, the claim may have been
// lost meanwhile, and the caller must take the record back.
func (g *Registry) WhileHolding(ctx context.Context, t *settings.Tenant, r route.Route, write func() error) error {
	ticket, err := g.take(ctx, t, r)
	if err != nil {
		return err
	}
	err = write()
	switch {
	case ticket == "" && err == nil:
		return g.Hold(ctx, t, r)
	case ticket == "":
	case err == nil || kube.Lost(err) || route.AsProblem(err).Lasting():
		g.returnTicket(ctx, t, kube.ClaimOf(r.Identity()), ticket, err == nil)
	default: // the write may yet arrive, so the ticket has to run out
	}
	return err
}

// Hold takes the claim of a route that exists, unless the tenant has it already.
func (g *Registry) Hold(ctx context.Context, t *settings.Tenant, r route.Route) error {
	ticket, err := g.take(ctx, t, r)
	if ticket != "" {
		g.returnTicket(ctx, t, kube.ClaimOf(r.Identity()), ticket, true)
	}
	return err
}

// Check returns the refusal that a route's claim would meet. It writes nothing.
func (g *Registry) Check(ctx context.Context, t *settings.Tenant, r route.Route) error {
	if !Needed(g.Settings, t, r) {
		return nil
	}
	claim, err := g.load(ctx, kube.ClaimOf(r.Identity()))
	if err == nil {
		_, err = g.decideTake(ctx, claim, t, r)
	}
	return err
}

// Release frees what a claim holds beyond its routes, and reports whether that was all of it.
func (g *Registry) Release(ctx context.Context, key kube.ClaimKey) (freed bool, err error) {
	claim, err := g.edit(ctx, key, func(claim *kube.Claim) (*kube.Claim, error) {
		count, err := g.count(ctx, claim, nil, claim.Namespaces)
		claim, _ = fitToRoutes(claim, count)
		return claim, err
	})
	return err == nil && claim.Exists() && claim.Tenant == "", err
}

// ReleaseFor is Release after the delete of a tenant's route. It counts the claim's routes only if the first that it meets does not need all that the deleted one did.
func (g *Registry) ReleaseFor(ctx context.Context, t *settings.Tenant, r route.Route) error {
	key, place, stillNeeded := kube.ClaimOf(r.Identity()), g.Settings.PlaceOf(t.Name, r.Namespace), false
	claim, err := g.load(ctx, key)
	if err != nil {
		return err
	}
	output, _ := g.Settings.OutputOf(r.Class)
	first := kube.Page{Kind: output.Kind(route.HTTP), Namespace: settings.ScopeOf(place), Size: 1}
	_, _, _ = g.Kube.RecordsOn(ctx, first, kube.Selection{Tenant: t.Name, Claim: &key}, func(other *kube.Record) {
		stillNeeded = other.Phase().Routed() && g.holds(place, t.Name, other.Namespace) && claim.Part(other.Active.Route.Path) == claim.Part(r.Path)
	})
	if !stillNeeded {
		_, err = g.Release(ctx, key)
	}
	return err
}

// All returns the stored claims of the configured classes. Without a file there are none.
func (g *Registry) All(ctx context.Context) (map[kube.ClaimKey]*kube.Claim, error) {
	byKey := map[kube.ClaimKey]*kube.Claim{}
	if !g.Settings.Claims {
		return byKey, nil
	}
	all, err := g.Kube.Claims(ctx, g.Settings.Namespace)
	if err != nil {
		return nil, err
	}
	for _, claim := range all {
		if g.Classes.Get(claim.Class) != nil {
			byKey[claim.ClaimKey] = claim
		}
	}
	return byKey, nil
}

// take makes the claim cover a route. It returns the name of the ticket that it
// put in the claim, or nothing if the claim needed no change.
func (g *Registry) take(ctx context.Context, t *settings.Tenant, r route.Route) (ticket string, err error) {
	if !Needed(g.Settings, t, r) {
		return "", nil
	}
	var plan taking
	var before *kube.Claim
	claim, err := g.edit(ctx, kube.ClaimOf(r.Identity()), func(claim *kube.Claim) (_ *kube.Claim, err error) {
		before = claim
		plan, err = g.decideTake(ctx, claim, t, r)
		return plan.claim, err
	})
	if err != nil {
		return "", err
	}
	if plan.gained || stillGaining(before, t.Name) {
		if err := g.checkUndisputed(ctx, before, claim, t); err != nil {
			g.returnTicket(ctx, t, claim.ClaimKey, plan.ticket, false)
			return "", err
		}
	}
	return plan.ticket, nil
}

func (g *Registry) decideTake(ctx context.Context, claim *kube.Claim, t *settings.Tenant, r route.Route) (taking, error) {
	if r.Namespace = g.Settings.PlaceOf(t.Name, r.Namespace); covers(claim, t.Name, r) {
		return taking{claim: claim}, nil
	}
	expires := time.Now().Add(g.Settings.Timeout + ticketGrace).UTC()
	ticket := kube.Ticket{Tenant: t.Name, ID: r.Identity().ID(), Namespace: r.Namespace, Path: r.Path, Expires: expires}
	var count *census
	if needsCensus(claim, ticket) {
		all, err := g.countAll(ctx, claim, t)
		if err != nil {
			return taking{}, err
		}
		count = &all
	}
	return planTake(claim, ticket, count)
}

// checkUndisputed refuses a claim just gained if its last holder wrote a route meanwhile.
func (g *Registry) checkUndisputed(ctx context.Context, before, claim *kube.Claim, t *settings.Tenant) error {
	if len(g.Classes.Get(claim.Class).Tenants) == 1 {
		return nil
	}
	count, err := g.countAll(ctx, before, t)
	if err == nil && disputed(before, claim, t.Name, count) {
		err = claim.Taken("")
	}
	return err
}

// returnTicket takes a ticket out of its claim. If that fails, the ticket runs out.
func (g *Registry) returnTicket(ctx context.Context, t *settings.Tenant, key kube.ClaimKey, ticket string, used bool) {
	if !used {
		g.giveBack(ctx, t, key, func(claim *kube.Claim) { delete(claim.Tickets, ticket) })
		return
	}
	_, _ = g.edit(ctx, key, func(claim *kube.Claim) (*kube.Claim, error) {
		delete(claim.Tickets, ticket)
		return claim, nil
	})
}

// giveBack undoes a tenant's change to a claim, and leaves it to whoever has routes there.
func (g *Registry) giveBack(ctx context.Context, t *settings.Tenant, key kube.ClaimKey, undo func(*kube.Claim)) {
	_, _ = g.edit(ctx, key, func(claim *kube.Claim) (*kube.Claim, error) {
		undo(claim)
		count, err := g.countAll(ctx, claim, t)
		claim, _ = fitToRoutes(claim, count)
		return claim, err
	})
}

func (g *Registry) load(ctx context.Context, key kube.ClaimKey) (*kube.Claim, error) {
	return g.Kube.LoadClaim(ctx, g.Settings.Namespace, key)
}

// edit stores what change makes of a claim, by compare-and-swap, and returns that.
func (g *Registry) edit(ctx context.Context, key kube.ClaimKey, change func(*kube.Claim) (*kube.Claim, error)) (claim *kube.Claim, err error) {
	err = cas.Retry(ctx, func() (err error) {
		if claim, err = g.load(ctx, key); err != nil {
			return err
		}
		if claim, err = change(claim); err != nil {
			return err
		}
		return g.Kube.SaveClaim(ctx, g.Settings.Namespace, claim, g.Classes.Get(key.Class).Edge)
	})
	return claim, err
}
