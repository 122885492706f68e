package routing

import (
	"slices"

	"github.com/liveroute/liveroute/kube/record"
)

// plan is what an add or a delete will write.
type plan struct {
	// record is as it should be stored.
	record *record.Record
	// revision is the one to make live. A delete has none.
	revision *record.Revision
	// save is set if the record differs from the stored one.
	save bool
	// discard are children that no replica sends traffic to. They go before new ones take up any quota.
	discard []record.ChildRef
	// build is set if the revision has a new backend or Middleware, or children that do not exist yet.
	build bool
	// onlyWithdraws is set on a delete that drops its own staged change, and leaves another's route as it is.
	onlyWithdraws bool
}

// changes reports whether the plan changes what is served, by a write or by the switch to a staged revision.
func (p plan) changes() bool {
	return p.save || p.build || p.record.Phase() == record.Staging || p.record.Detached
}

// action names what the plan does to a record's route, as in a route.Preview.
func (p plan) action(before *record.Record) string {
	switch existed := before.Phase().Routed(); {
	case p.revision == nil && existed:
		return "delete"
	case p.revision == nil || (existed && !p.changes()):
		return "none"
	case existed:
		return "replace"
	}
	return "create"
}

// withRevisions returns the plan that stores other revisions in a record. Children
// that it no longer needs are retired if they are in use, and otherwise discarded.
func withRevisions(rec *record.Record, active, staged *record.Revision, inUse []record.ChildRef) plan {
	p := plan{record: rec.With(active, staged), save: true}
	retired := p.record.Retired
	p.record.Retired = nil
	for _, ref := range retired {
		if slices.Contains(inUse, ref) {
			p.record.Retired = append(p.record.Retired, ref)
		} else {
			p.discard = append(p.discard, ref)
		}
	}
	return p
}

// childrenWithTraffic returns a record's children but for those that only its staged revision needs.
func childrenWithTraffic(rec *record.Record) []record.ChildRef {
	served := *rec
	served.Staged = nil
	return served.ChildRefs()
}
