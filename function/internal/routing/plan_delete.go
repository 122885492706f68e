package routing

import (
	"cmp"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// tombstoneLife is how long a delete by event is remembered.
const tombstoneLife = time.Hour

// deletion is a request to remove a route.
type deletion struct {
	Request
	// about is the route as the request names it.
	about route.Result
	order order
	// hasRead is set once order has its firstStamp.
	hasRead bool
}

// planDelete decides what a delete writes. current describes the route that was
// found, if any. A plan that comes with a refusal is carried out all the same.
func planDelete(d deletion, f found, current route.Result, now time.Time) (plan, error) {
	rec := f.Record
	routed := rec.Phase().Routed()
	switch {
	case d.about.Namespace != "" && rec.Namespace != d.about.Namespace:
		return plan{}, elsewhere(rec.Namespace)
	case d.order.overtaken(rec) && (routed || d.order.timed()):
		return plan{}, superseded()
	case routed && d.DeleteOnlyOwn && !d.owns(rec.Active):
		refusal := route.NotFound.Errorf("this route was not added through %s", d.Origin)
		if rec.Phase() == kube.Staging && d.owns(rec.Staged) { // that change must not go live later
			return withRevisions(rec, rec.Active, nil, childrenWithTraffic(rec)), refusal
		}
		return plan{}, refusal
	case f.othersRoute || f.othersMarker:
		return plan{record: rec}, nil
	}
	d.about.Class = cmp.Or(d.about.Class, f.leftBy) // in another class's output, that object may have the marker's name
	return planMarker(d, rec, current, now), nil
}

// planMarker empties a record, which takes its route out of the proxy. The marker
// is the record itself, so that no add can slip between the two.
func planMarker(d deletion, rec *kube.Record, current route.Result, now time.Time) plan {
	remembered := rec.Phase() == kube.Tombstone && d.EventTime.Equal(rec.Stamp)
	if !rec.Phase().Routed() && (!d.IsEvent || remembered) {
		return plan{record: rec}
	}
	var memory kube.Deletion
	switch rec.Phase() {
	case kube.Active, kube.Staging:
		memory = kube.Deletion{Last: current, Source: rec.Active.Source, EventKey: d.DeletionKey}
	case kube.Deleting, kube.Tombstone:
		memory = *rec.Deleted
	case kube.Absent:
		memory = kube.Deletion{Last: d.about}
	}
	memory.Keep, memory.Expires = d.IsEvent, now.Add(tombstoneLife).UTC()
	marker := rec.With(nil, nil)
	marker.Tenant, marker.Stamp, marker.Deleted, marker.Unannounced = d.Tenant.Name, d.order.stamp(rec), &memory, false
	return plan{record: marker, save: true}
}
