package routing

import (
	"slices"

	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// addRequest is a request to make a revision live.
type addRequest struct {
	Request
	want  *record.Revision // not yet named
	order order
	// pods are those that it selects.
	pods []*kube.PodState
	// wroteOrJoined is set once the request has had its way with the record. From then
	// on it may follow an equal revision, but not write over another.
	wroteOrJoined bool
	// skipStaging moves the traffic at once, where the active revision does harm.
	skipStaging bool
}

// mayReplace reports whether a record has nothing but the revision that the request names, if it does, and the one that it wants.
func (a addRequest) mayReplace(rec *record.Record) bool {
	other := func(rev *record.Revision) bool { return rev.ID != a.Replaces && !rev.Same(a.want) }
	return a.Replaces == "" || (rec.Phase().Routed() && !slices.ContainsFunc(rec.Revisions(), other))
}

// observation is a record, and the state of what belongs to it.
type observation struct {
	record *record.Record
	// upToDate is false if the record's object was edited, or its class has changed.
	upToDate bool
	// active and staged are the health of those revisions' children.
	active, staged record.Health
	// activeUnserved is set if no replica has the active revision.
	activeUnserved bool
}

// matching returns the revision in a record that asks for what want does, or nil.
func matching(rec *record.Record, want *record.Revision) *record.Revision {
	for _, rev := range []*record.Revision{rec.Staged, rec.Active} {
		if rev.Same(want) {
			return rev
		}
	}
	return nil
}

// planAdd decides what an add writes. Its error is a conflict if the record has to be read again.
func planAdd(a addRequest, seen observation) (plan, error) {
	rec := seen.record
	if rec.Terminating() {
		return plan{}, errTerminating
	}
	late := a.order.tooLateToAdd(rec)
	if (late && a.order.timed()) || !a.mayReplace(rec) {
		return plan{}, superseded()
	}
	mayWrite := !late && !a.wroteOrJoined

	rev, build := chooseRevision(a.want, seen)
	inUse, mayStage := childrenWithTraffic(rec), rec.Phase().Routed() && !a.skipStaging
	if mayStage && rec.Active.Route.Allow == nil && rev.Route.Allow != nil { // a replica that lags must not keep the others open
		mayStage = false
	}
	if mayStage && mayWrite && rec.Active.Route.Allow != nil && seen.active != record.Intact { // staged rules would borrow a check that may be gone
		mayStage = false
	}
	if (seen.activeUnserved || rec.Detached) && mayWrite {
		inUse, mayStage = rec.Retired, false
	}
	// What a replica may not have seen yet waits behind the working route.
	active, staged := rev, (*record.Revision)(nil)
	if mayStage && rev != rec.Active && (build || rev == rec.Staged) {
		active, staged = rec.Active, rev
	}
	p := plan{record: rec}
	if active != rec.Active || staged != rec.Staged {
		p = withRevisions(rec, active, staged, inUse)
	}
	p.revision, p.build = rev, build
	if p.save && !mayWrite {
		return plan{}, superseded()
	}
	if rec.Provisional { // by this write, its first writer can no longer take it back
		p.record, p.save = p.record.Final(), true
	}
	if !mayWrite {
		return p, nil
	}

	next := *p.record
	next.Tenant, next.Stamp = a.Tenant.Name, a.order.stamp(rec)
	if p.save || (a.isEvent && next.Stamp.After(rec.Stamp)) {
		p.record, p.save = &next, true
	}
	return p, nil
}

// chooseRevision returns a sound revision in the record that is what the request
// wants, or else a new one. build is as in a plan.
func chooseRevision(want *record.Revision, seen observation) (rev *record.Revision, build bool) {
	rec := seen.record
	if rev = matching(rec, want); rev != nil && seen.upToDate {
		health := seen.active
		if rev == rec.Staged {
			health = seen.staged
		}
		if health != record.Altered {
			return rev, health == record.Incomplete
		}
	}
	switch {
	case seen.active != record.Intact:
		return rec.Next(want, record.ReuseNothing)
	case !seen.upToDate:
		return rec.Next(want, record.ReuseBackends)
	}
	return rec.Next(want, record.ReuseAll)
}
