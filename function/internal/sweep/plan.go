package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/claims"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// plan is all that a sweep will do in one namespace.
type plan struct {
	// checked counts the routes that were looked at.
	checked int
	fixes   []fix
	// unclaimed are routes that their claim does not cover. They take it, or are removed if it is another tenant's.
	unclaimed []*kube.Record
	// expired are markers to erase.
	expired []*kube.Record
	// strays are children that no record names, by their route's id.
	strays   map[string][]kube.ChildRef
	warnings []warning
}

// fix is a repair of one route.
type fix struct {
	routing.Repair
	// urgent fixes stop traffic from going to an address that may be another pod's by now.
	urgent bool
	// otherwise is done in its place if the repair does not get as far as moving the traffic.
	otherwise *routing.Repair
}

// warning is something that the sweep leaves as it is.
type warning struct {
	subject string
	err     error
}

var (
	errTenantGone = errors.New("its tenant is no longer configured for this namespace, so it is left alone")
	errClassGone  = errors.New("its class is no longer configured, so it is left alone")
)

// planNamespace decides what a namespace needs.
func planNamespace(s *snapshot) plan {
	p := plan{strays: map[string][]kube.ChildRef{}}
	byID, spared := map[string]*kube.Record{}, map[string]bool{}
	for _, rec := range s.records {
		byID[rec.ID] = rec
		switch {
		case s.tenants[rec.Tenant] != nil:
			p.planRecord(s, rec)
		case s.everyone:
			p.warn(rec, errTenantGone)
		default:
			spared[rec.ID] = true
		}
	}
	for _, u := range s.unreadable {
		spared[u.ID] = true
		if s.tenants[u.Tenant] != nil {
			p.warnings = append(p.warnings, warning{err: u.Err})
		}
	}
	for id := range s.children {
		if strays := s.children.Strays(id, byID[id]); len(strays) > 0 && !spared[id] {
			p.strays[id] = strays
		}
	}
	return p
}

func (p *plan) planRecord(s *snapshot, rec *kube.Record) {
	if rec.Phase().Routed() {
		p.checked++
	}
	switch phase := rec.Phase(); {
	case rec.Terminating():
	case phase.Routed():
		p.planRoute(s, rec)
	case phase == kube.Deleting && s.settings.Classes[rec.Deleted.Last.Class] != nil:
		p.fixes = append(p.fixes, fix{Repair: routing.Repair{Record: rec}}) // however old, it is still to be announced
	case s.at.After(rec.Deleted.Expires):
		p.expired = append(p.expired, rec)
	}
}

func (p *plan) planRoute(s *snapshot, rec *kube.Record) {
	t, r := s.tenants[rec.Tenant], rec.Active.Route
	active, staged := s.renew(rec, rec.Active), s.renew(rec, rec.Staged)
	want := cmp.Or(staged.revision, active.revision)
	switch {
	case want == nil:
		p.fixes = append(p.fixes, fix{Repair: routing.Repair{Record: rec}, urgent: true})
		return
	case s.settings.Classes[r.Class] == nil:
		p.warn(rec, errClassGone)
		return
	}
	p.warn(rec, checkStillAllowed(t, rec.Active))
	p.warn(rec, cmp.Or(active.refusal, staged.refusal))

	contested := false
	if claim := s.claims[kube.ClaimOf(r.Identity())]; s.claims != nil && claims.Needed(s.settings, t, r) && (claim == nil || !claims.Covers(claim, t.Name, r)) {
		p.unclaimed = append(p.unclaimed, rec)
		contested = claim != nil && !slices.Contains([]string{"", t.Name}, claim.Holder(r.Path))
	}

	// Only a working route is worth keeping until its successor's Service has endpoints.
	f := fix{Repair: routing.Repair{Record: rec, Want: want, AllowPending: staged.revision == nil || active.lostAddress}, urgent: active.lostAddress}
	healthy := want == rec.Active && rec.Phase() == kube.Active && len(rec.Retired) == 0 && !rec.Unannounced && !s.drifted[rec.ID]
	switch ownerErr := cmp.Or(active.ownerErr, staged.ownerErr); {
	case f.urgent:
		f.otherwise = &routing.Repair{Record: rec, Want: active.revision, AllowPending: true, SkipStaging: true}
	case ownerErr != nil:
		p.warn(rec, ownerErr)
		return
	case healthy || contested:
		return
	}
	p.fixes = append(p.fixes, f)
}

func (p *plan) warn(rec *kube.Record, err error) {
	if err != nil {
		p.warnings = append(p.warnings, warning{nameOf(rec), err})
	}
}

// checkStillAllowed returns why the tenant could not add a revision today. Its route
// keeps serving, so that a slip in the settings takes nothing down.
func checkStillAllowed(t *settings.Tenant, rev *kube.Revision) error {
	backends := rev.Backends
	if rev.ErrorPage != nil {
		backends = append(slices.Clone(backends), *rev.ErrorPage)
	}
	const keeps = "it keeps serving, but %s; delete the route, or allow that again"
	for _, b := range backends {
		if ip, err := netip.ParseAddr(b.IP); err == nil && b.Pod == nil && !t.AllowsIP(ip) {
			return fmt.Errorf(keeps, "LIVEROUTE_TARGET_CIDRS no longer covers its target")
		}
		if b.External != "" && !t.AllowsName(b.External) {
			return fmt.Errorf(keeps, "LIVEROUTE_TARGET_DOMAINS no longer covers its target")
		}
	}
	switch r := rev.Route; {
	case !slices.Contains(t.Classes, r.Class):
		return fmt.Errorf(keeps, "its tenant may no longer use its class")
	case r.Protocol == route.HTTP && r.Host != "" && !t.AllowsHost(r.Host):
		return fmt.Errorf(keeps, "its tenant may no longer use its host")
	}
	return nil
}

// planClaims returns the claims of a tenant, or of all, that hold more than the given
// records need. The records may be too few, so this only picks which to read again.
func planClaims(all map[kube.ClaimKey]*kube.Claim, records []*kube.Record, only *settings.Tenant, now time.Time) (keys []kube.ClaimKey) {
	byKey := map[kube.ClaimKey][]*kube.Record{}
	for _, rec := range records {
		if rec.Phase().Routed() {
			key := kube.ClaimOf(rec.Active.Route.Identity())
			byKey[key] = append(byKey[key], rec)
		}
	}
	for key, claim := range all {
		if (only == nil || claim.Involves(only.Name)) && claims.Outdated(claim, byKey[key], now) {
			keys = append(keys, key)
		}
	}
	return keys
}

// nameOf names a record for people.
func nameOf(rec *kube.Record) string {
	if !rec.Phase().Routed() {
		return rec.Name()
	}
	return rec.Name() + " " + route.Quote(rec.Active.Route.Identity().String())
}
