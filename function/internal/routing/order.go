package routing

import (
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// order places one request among the others for its route, by the record's stamp.
type order struct {
	eventTime time.Time // zero counts as now
	arrived   time.Time
	// firstStamp is the record's stamp when the request first read it.
	firstStamp time.Time
}

// orderOfLastWrite is the order of a repair, which repeats the record's last request and so keeps its stamp.
func orderOfLastWrite(rec *record.Record) order {
	return order{eventTime: rec.Stamp, firstStamp: rec.Stamp}
}

// timed reports whether the request has a time of its own.
func (o order) timed() bool { return !o.eventTime.IsZero() }

// overtaken reports whether the record holds the work of a newer request.
func (o order) overtaken(rec *record.Record) bool {
	if o.timed() {
		return o.eventTime.Before(rec.Stamp)
	}
	// Instances' clocks differ, so any other request yields only to a write
	// that it saw happen, never to one that had finished before it began.
	return !rec.Stamp.Equal(o.firstStamp) && rec.Stamp.After(o.arrived)
}

// tooLateToAdd is overtaken for an add, which also loses a tie with a delete.
func (o order) tooLateToAdd(rec *record.Record) bool {
	return o.overtaken(rec) || (o.timed() && o.eventTime.Equal(rec.Stamp) && !rec.Phase().Routed())
}

// stamp returns the record's stamp once this request has changed it.
func (o order) stamp(rec *record.Record) time.Time {
	switch {
	case o.timed():
		return o.eventTime.UTC()
	case o.arrived.After(rec.Stamp):
		return o.arrived.UTC()
	default: // past an event from a fast clock, so that its repeat is late
		return rec.Stamp.Add(time.Nanosecond)
	}
}

func superseded() error {
	return route.Superseded.Errorf("a newer request changed or deleted this route, or its owner died; read it, and send yours again if it should still apply")
}

// Yielded reports whether an error only means that another writer came first.
func Yielded(err error) bool { return kube.IsConflict(err) || route.Is(err, route.Superseded) }
