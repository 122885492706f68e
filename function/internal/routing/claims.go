package routing

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// ticketGrace is how long after a request's deadline the API server might still apply its write.
const ticketGrace = 2 * time.Minute

// needsClaim is false where no other tenant and no second namespace could compete for a route.
func (s *Service) needsClaim(t *settings.Tenant, r route.Route) bool {
	return s.settings.Claims && s.classes[r.Class] != nil && (r.Host != "" || r.Port != 0 || len(t.Namespaces) > 1)
}

// editClaim applies edit to a claim by compare-and-swap, and returns the claim as saved.
func (s *Service) editClaim(ctx context.Context, key kube.ClaimKey, edit func(*kube.Claim) error) (*kube.Claim, error) {
	for attempt := 0; ; attempt++ {
		claim, err := s.kube.LoadClaim(ctx, s.settings.Namespace, key)
		if err == nil {
			err = edit(claim)
		}
		if err == nil {
			err = s.kube.SaveClaim(ctx, s.settings.Namespace, claim, s.classes[key.Class].Edge)
		}
		if !kube.Lost(err) {
			return claim, err
		}
		if err := backOff(ctx, attempt); err != nil {
			return nil, err
		}
	}
}

// settleClaim brings a claim in line with the routes that there are, and returns those.
func (s *Service) settleClaim(ctx context.Context, claim *kube.Claim) ([]*kube.Record, error) {
	current := namespacesOf(s.classes[claim.Class].Tenants)
	namespaces := slices.Compact(slices.Sorted(slices.Values(slices.Concat(current, claim.Namespaces))))
	lists := make([][]*kube.Record, len(namespaces))
	err := kube.Each(ctx, namespaces, func(ctx context.Context, i int, namespace string) error {
		records, unreadable, err := s.kube.Records(ctx, namespace, kube.Selection{Claim: &claim.ClaimKey})
		if apierrors.IsForbidden(err) && !slices.Contains(current, namespace) {
			return nil // a former tenant's namespace has gone, or the operator has cut it loose
		}
		if lists[i] = records; len(unreadable) > 0 {
			return route.Conflict.Errorf("%s has a route that this version of liveroute cannot read", claim)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	records := slices.Concat(lists...)
	claim.Settle(records)
	return records, nil
}

// take takes a ticket from a claim. It looks at the routes only where there is
// no claim, since some may be older than claims, or where the claim says no,
// since they may all have been collected.
func (s *Service) take(ctx context.Context, claim *kube.Claim, ticket kube.Ticket) (string, error) {
	if claim.Exists() {
		if name, err := claim.Take(ticket); err == nil {
			return name, nil
		}
	}
	if _, err := s.settleClaim(ctx, claim); err != nil {
		return "", err
	}
	return claim.Take(ticket)
}

func (s *Service) ticket(t *settings.Tenant, r route.Route) kube.Ticket {
	expires := time.Now().Add(s.settings.Timeout + ticketGrace).UTC()
	return kube.Ticket{Tenant: t.Name, ID: r.Identity().ID(), Namespace: r.Namespace, Path: r.Path, Expires: expires}
}

// mayClaim returns the refusal that a new route's claim would meet.
func (s *Service) mayClaim(ctx context.Context, t *settings.Tenant, r route.Route) error {
	if !s.needsClaim(t, r) {
		return nil
	}
	claim, err := s.kube.LoadClaim(ctx, s.settings.Namespace, kube.ClaimOf(r.Identity()))
	if err == nil {
		_, err = s.take(ctx, claim, s.ticket(t, r))
	}
	return err
}

// claimed calls write, which creates a route's record, while the tenant holds the route's claim.
func (s *Service) claimed(ctx context.Context, t *settings.Tenant, r route.Route, write func() error) error {
	key, ticket := kube.ClaimOf(r.Identity()), s.ticket(t, r)
	var name string
	_, err := s.editClaim(ctx, key, func(claim *kube.Claim) (err error) {
		name, err = s.take(ctx, claim, ticket)
		return err
	})
	if err != nil {
		return err
	}
	// With the ticket in hand, no other namespace can gain the route. One may have just before.
	if len(t.Namespaces) > 1 {
		var found found
		if found, err = s.find(ctx, t, r.Namespace, ticket.ID); err == nil && found.Namespace != r.Namespace {
			err = elsewhere(found.Namespace)
		}
	}
	if err == nil {
		err = write()
	}
	if err != nil && !kube.Lost(err) && !route.AsProblem(err).Lasting() {
		return err // the write may yet arrive, so the ticket has to run out
	}
	_, _ = s.editClaim(ctx, key, func(claim *kube.Claim) (settleErr error) { // or else it runs out
		if delete(claim.Tickets, name); err != nil {
			_, settleErr = s.settleClaim(ctx, claim)
		}
		return settleErr
	})
	return err
}

// release frees a deleted route's claim if that was its last. What fails here is left to the sweep.
func (s *Service) release(ctx context.Context, t *settings.Tenant, r route.Route) {
	if r.Protocol != "" && s.needsClaim(t, r) {
		_, _ = s.tidyClaim(ctx, kube.ClaimOf(r.Identity()))
	}
}

func (s *Service) tidyClaim(ctx context.Context, key kube.ClaimKey) (*kube.Claim, error) {
	return s.editClaim(ctx, key, func(claim *kube.Claim) (err error) {
		if claim.Exists() {
			_, err = s.settleClaim(ctx, claim)
		}
		return err
	})
}

// claimChores finds the claims of a tenant, or of all, that hold more than the given records need.
func (s *Service) claimChores(ctx context.Context, t *settings.Tenant, records []*kube.Record) []Chore {
	if !s.settings.Claims {
		return nil
	}
	claims, err := s.kube.Claims(ctx, s.settings.Namespace)
	if err != nil {
		return []Chore{warning("claims", err)}
	}
	byKey := map[kube.ClaimKey][]*kube.Record{}
	for _, rec := range records {
		if rec.Active != nil {
			key := kube.ClaimOf(rec.Active.Route.Identity())
			byKey[key] = append(byKey[key], rec)
		}
	}
	var chores []Chore
	for _, claim := range slices.DeleteFunc(claims, func(c *kube.Claim) bool { return s.classes[c.Class] == nil || (t != nil && !c.Involves(t.Name)) }) {
		// The records are older than the claim, so this only picks which to read again.
		if claim.Settle(byKey[claim.ClaimKey]); !claim.Changed() {
			continue
		}
		chores = append(chores, Chore{Subject: claim.String(), Do: func(ctx context.Context, done *route.SweepReport) error {
			now, err := s.tidyClaim(ctx, claim.ClaimKey)
			if err == nil && now.Exists() && now.Tenant == "" {
				done.Claims = 1
			}
			return err
		}})
	}
	return chores
}
