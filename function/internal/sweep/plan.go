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
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// plan is all that a sweep will do in one namespace.
type plan struct {
	// checked counts the routes that were looked at.
	checked int
	fixes   []fix
	// unclaimed are routes that their claim does not cover. Each tries to take it.
	unclaimed []unclaimed
	// expired are markers, sentinels and canaries to erase.
	expired []*record.Record
	// strays are children that no record names, by their route's id.
	strays map[string][]record.ChildRef
	// waiting are the ids of routes that a restore has brought back ahead of what they need.
	waiting map[string]bool
	// podsWithCopiedLabel are pods to give their own label.
	podsWithCopiedLabel []kube.Pod
	warnings            []warning
	// unknowns are what the snapshot could not find out, and a later sweep may.
	unknowns []warning
}

type unclaimed struct {
	*record.Record
	// intruder is set if the route came after its claim, which is another tenant's. Only a
	// crash leaves that, so it is removed if it cannot take the claim. Any other route serves on.
	intruder bool
}

// fix is a repair of one route.
type fix struct {
	routing.Repair
	// urgent fixes take out a backend that has ended, or an address that may be another's by now.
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
	errLoginGone  = errors.New("its class has no login any more, so it stays closed behind the one that it had; delete the route, or set LIVEROUTE_LOGIN_URL again")
	errByAddress  = errors.New("it still leads to its pod's address, which another pod may get; mend what holds it up, or delete it")
	errTwoCopies  = errors.New("a crash left it in another namespace too; if that stays so, delete it in both and add it again")
)

// planNamespace decides what a namespace needs.
func planNamespace(s *snapshot) plan {
	p := plan{strays: map[string][]record.ChildRef{}, waiting: map[string]bool{}, podsWithCopiedLabel: podsWithCopiedLabel(s.pods)}
	byID, spared := map[string]*record.Record{}, map[string]bool{}
	for _, rec := range s.records {
		byID[rec.ID] = rec
		switch {
		case record.IsSentinel(rec.ID):
			if s.at.After(rec.Stamp) { // its request was killed
				p.expired = append(p.expired, rec)
			}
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
		if strays := s.children.Strays(id, byID[id]); len(strays) > 0 && !spared[id] && p.strays[id] == nil {
			p.strays[id] = strays
		}
	}
	return p
}

func (p *plan) planRecord(s *snapshot, rec *record.Record) {
	if rec.Phase().Routed() {
		p.checked++
	}
	switch phase := rec.Phase(); {
	case rec.Terminating():
	case phase.Routed() && probe.IsCanary(rec.Active.Route) && s.at.Sub(rec.Stamp) > 2*s.settings.Timeout: // its doctor was killed
		p.expired = append(p.expired, rec)
	case phase.Routed():
		p.planRoute(s, rec)
	case phase == record.Deleting && s.settings.Classes[rec.Deleted.Last.Class] != nil:
		p.fixes = append(p.fixes, fix{Repair: routing.Repair{Record: rec}}) // however old, it is still to be announced
	case s.at.After(rec.Deleted.Expires):
		p.expired = append(p.expired, rec)
	}
}

func (p *plan) planRoute(s *snapshot, rec *record.Record) {
	if s.awaitsRestore(rec) {
		p.planWait(s, rec)
		return
	}
	t, r := s.tenants[rec.Tenant], rec.Active.Route
	active, staged := s.renew(rec, rec.Active), s.renew(rec, rec.Staged)
	next := staged
	if staged.revision == nil {
		next = active
	}
	switch {
	case next.revision == nil:
		p.fixes = append(p.fixes, fix{Repair: routing.Repair{Record: rec, LeadsNowhere: true, End: routing.End{Reason: s.ending(rec)}}, urgent: true})
		return
	case s.settings.Classes[r.Class] == nil:
		p.warn(rec, errClassGone)
		return
	}
	p.warn(rec, checkStillAllowed(t, rec.Active))
	if r.Allow != nil && s.settings.Classes[r.Class].LoginURL == "" {
		p.warn(rec, errLoginGone)
	}
	p.warn(rec, cmp.Or(active.refusal, staged.refusal, next.revision.Withdrawal()))
	if err := cmp.Or(active.ownerErr, staged.ownerErr, active.proxyErr, staged.proxyErr); err != nil {
		p.unknowns = append(p.unknowns, warning{nameOf(rec), err})
	}
	mayBeOthers := p.planClaim(s, rec)

	// Only a working route is worth keeping until its successor's Service has endpoints.
	nothingToKeep := staged.revision == nil || (active.lostAddress && active.revision == nil)
	f := fix{Repair: routing.Repair{Record: rec, Want: next.revision, AllowPending: nothingToKeep, Unlabelled: s.unlabelled(next.revision)}, urgent: active.lostAddress}
	unfinished := rec.Phase() != record.Active || len(rec.Retired) > 0 || rec.Provisional || rec.Detached || f.Unlabelled != nil
	healthy := next.revision == rec.Active && !unfinished && !s.drifted[rec.ID]
	writable := !mayBeOthers && cmp.Or(active.ownerErr, staged.ownerErr) == nil && s.mayRewrite(rec, next)
	switch {
	case rec.Active.Vetted && next.unvetted(): // its class has changed, and Kubernetes has taken out the pods that ended
	case f.urgent:
		// With no destination left to spare, nothing is gained by waiting.
		f.SkipStaging = !slices.ContainsFunc(rec.Active.Backends, func(b record.Backend) bool { return !s.lost(b) }) && staged.revision == nil
		f.otherwise = &routing.Repair{Record: rec, Want: active.revision, AllowPending: true, SkipStaging: true, Unlabelled: s.unlabelled(active.revision)}
		p.fixes = append(p.fixes, f)
	case healthy:
	case writable:
		p.fixes = append(p.fixes, f)
	case leadsByAddress(rec.Active):
		p.unknowns = append(p.unknowns, warning{nameOf(rec), errByAddress})
	}
}

// planClaim notes a route that its claim does not cover, and reports whether that may be another tenant's.
func (p *plan) planClaim(s *snapshot, rec *record.Record) (mayBeOthers bool) {
	r := rec.Active.Route
	switch claim := s.claims[record.ClaimOf(r.Identity())]; {
	case !claims.Needed(s.settings, s.tenants[rec.Tenant], r):
	case s.claims == nil:
		return true
	case claim == nil:
		p.unclaimed = append(p.unclaimed, unclaimed{Record: rec})
	case !claims.Covers(s.settings, claim, rec.Tenant, r):
		mayBeOthers = !slices.Contains([]string{"", rec.Tenant}, claim.Holder(r.Path))
		p.unclaimed = append(p.unclaimed, unclaimed{rec, mayBeOthers && !claim.YoungerThan(rec)})
	}
	return mayBeOthers
}

func (p *plan) warn(rec *record.Record, err error) {
	if err != nil {
		p.warnings = append(p.warnings, warning{nameOf(rec), err})
	}
}

// checkStillAllowed returns why the tenant could not add a revision today. Its route
// keeps serving, so that a slip in the settings takes nothing down.
func checkStillAllowed(t *settings.Tenant, rev *record.Revision) error {
	const keeps = "it keeps serving, but %s; delete the route, or allow that again"
	for _, b := range rev.AllBackends() {
		if ip, err := netip.ParseAddr(b.IP); err == nil && b.Pod == nil && b.ClusterIPOf == "" && !t.AllowsIP(ip) {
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

// secondCopies returns the routes that stand in another of their tenant's namespaces too.
func secondCopies(records []*record.Record) (copies []*record.Record) {
	seen := map[[2]string]bool{}
	for _, rec := range records {
		if key := [2]string{rec.Tenant, rec.ID}; rec.Phase().Routed() {
			if seen[key] {
				copies = append(copies, rec)
			}
			seen[key] = true
		}
	}
	return copies
}

// outdatedClaims returns the claims of a tenant, or of all, that hold more than the given
// records need. The records may be too few, so this only picks which to read again.
func outdatedClaims(s *settings.Settings, all map[record.ClaimKey]*record.Claim, records []*record.Record, only *settings.Tenant, now time.Time) (keys []record.ClaimKey) {
	byKey := map[record.ClaimKey][]*record.Record{}
	for _, rec := range records {
		if rec.Phase().Routed() {
			key := record.ClaimOf(rec.Active.Route.Identity())
			byKey[key] = append(byKey[key], rec)
		}
	}
	for key, claim := range all {
		if (only == nil || claim.Involves(only.Name)) && claims.Outdated(s, claim, byKey[key], now) {
			keys = append(keys, key)
		}
	}
	return keys
}

// nameOf names a record for people.
func nameOf(rec *record.Record) string {
	if !rec.Phase().Routed() {
		return rec.Name()
	}
	return nameOfRoute(rec.ID, rec.Active.Route)
}

func nameOfRoute(id string, r route.Route) string {
	return (&record.Record{ID: id}).Name() + " " + route.Quote(r.Identity().String())
}
