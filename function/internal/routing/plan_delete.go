package routing

import (
	"cmp"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/journal"
	"github.com/liveroute/liveroute/kube/record"
)

// deleteRequest is a request to remove a route.
type deleteRequest struct {
	Request
	// about is the route as the request names it.
	about route.Result
	order order
	// hasRead is set once order has its firstStamp.
	hasRead bool
}

// planDelete decides what a delete writes. current describes the route that was
// found, if any.
func planDelete(d deleteRequest, f catalog.Found, current route.Result, now time.Time) (plan, error) {
	rec := f.Record
	routed := rec.Phase().Routed()
	switch {
	case d.about.Namespace != "" && rec.Namespace != d.about.Namespace:
		return plan{}, catalog.Elsewhere(rec.Namespace)
	case d.order.overtaken(rec) && (routed || d.order.timed()):
		return plan{}, superseded()
	case routed && d.deleteOnlyOwn && !d.Requester().Owns(rec.Active):
		if rec.Phase() == record.Staging && d.Requester().Owns(rec.Staged) { // that change must not go live later
			p := withRevisions(rec, rec.Active, nil, childrenWithTraffic(rec))
			p.onlyWithdraws = true
			return p, nil
		}
		return plan{}, d.notOwn()
	case f.OthersRoute || f.OthersMarker:
		return plan{record: rec}, nil
	}
	d.about.Class = cmp.Or(d.about.Class, f.LeftBy) // in another class's output, that object may have the marker's name
	return planMarker(d, rec, current, now), nil
}

func (d deleteRequest) notOwn() error {
	return route.NotFound.Errorf("this route was not added through %s", d.Origin)
}

// planMarker empties a record, which takes its route out of the proxy. The marker
// is the record itself, so that no add can slip between the two.
func planMarker(d deleteRequest, rec *record.Record, current route.Result, now time.Time) plan {
	remembered := rec.Phase() == record.Tombstone && d.EventTime.Equal(rec.Stamp)
	if !rec.Phase().Routed() && (!d.isEvent || remembered) {
		return plan{record: rec}
	}
	var memory record.Deletion
	switch rec.Phase() {
	case record.Active, record.Staging:
		memory = record.Deletion{Last: d.ending(current), Source: rec.Active.Source, EventKey: d.End.Key}
	case record.Deleting, record.Tombstone:
		memory = *rec.Deleted
	case record.Absent:
		memory = record.Deletion{Last: d.ending(d.about)}
	}
	memory.Keep, memory.Expires = d.isEvent, now.Add(journal.Memory).UTC()
	marker := rec.With(nil, nil)
	marker.Tenant, marker.Stamp, marker.Deleted = d.Tenant.Name, d.order.stamp(rec), &memory
	return plan{record: marker, save: true}
}
