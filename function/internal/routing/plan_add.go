package routing

import (
	"github.com/liveroute/liveroute/kube"
)

// addition is a request to make a revision live.
type addition struct {
	Request
	want  *kube.Revision // not yet named
	order order
	// unlabelled are the pods that it cannot select yet.
	unlabelled []kube.Pod
	// wroteOrJoined is set once the request has had its way with the record. From then
	// on it may follow an equal revision, but not write over another.
	wroteOrJoined bool
	// skipStaging moves the traffic at once, where the active revision does harm.
	skipStaging bool
}

// observation is a record, and the state of what belongs to it.
type observation struct {
	record *kube.Record
	// upToDate is false if the record's object was edited, or its class has changed.
	upToDate bool
	// active and staged are the health of those revisions' children.
	active, staged kube.Health
	// activeUnserved is set if no replica has the active revision.
	activeUnserved bool
}

// matching returns the revision in a record that asks for what want does, or nil.
func matching(rec *kube.Record, want *kube.Revision) *kube.Revision {
	for _, rev := range []*kube.Revision{rec.Staged, rec.Active} {
		if rev.Same(want) {
			return rev
		}
	}
	return nil
}

// planAdd decides what an add writes. Its error is Lost if the record has to be read again.
func planAdd(a addition, seen observation) (plan, error) {
	rec := seen.record
	if rec.Terminating() {
		return plan{}, kube.ErrLost
	}
	late := a.order.tooLateToAdd(rec)
	if late && a.order.timed() {
		return plan{}, superseded()
	}
	mayWrite := !late && !a.wroteOrJoined

	rev, build := chooseRevision(a.want, seen)
	inUse, mayStage := childrenWithTraffic(rec), rec.Phase().Routed() && !a.skipStaging
	if seen.activeUnserved && mayWrite {
		inUse, mayStage = rec.Retired, false
	}
	// What a replica may not have seen yet waits behind the working route.
	active, staged := rev, (*kube.Revision)(nil)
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
	if !mayWrite {
		return p, nil
	}

	next := *p.record
	next.Tenant, next.Stamp = a.Tenant.Name, a.order.stamp(rec)
	next.Unannounced = rec.Unannounced || (a.AnnounceEventually && a.hasSink() && p.changes())
	if p.save || next.Unannounced != rec.Unannounced || (a.IsEvent && next.Stamp.After(rec.Stamp)) {
		p.record, p.save = &next, true
	}
	return p, nil
}

// chooseRevision returns a sound revision in the record that is what the request
// wants, or else a new one. build is as in a plan.
func chooseRevision(want *kube.Revision, seen observation) (rev *kube.Revision, build bool) {
	rec := seen.record
	if rev = matching(rec, want); rev != nil && seen.upToDate {
		health := seen.active
		if rev == rec.Staged {
			health = seen.staged
		}
		if health != kube.Altered {
			return rev, health == kube.Incomplete
		}
	}
	if seen.active == kube.Intact {
		return want.After(rec.Active)
	}
	return want.After(nil)
}
