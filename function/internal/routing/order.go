package routing

import (
	"context"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/journal"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// order places one request among the others for its route, by the record's stamp and the journal's.
type order struct {
	eventTime time.Time // zero counts as now
	arrived   time.Time
	// firstStamp is the record's stamp when the request first read it.
	firstStamp time.Time
	// journalStamp is read for a timed request. It covers those that have left no trace in the record.
	journalStamp time.Time
}

// readJournal must follow the reading of the record, since a delete is in the journal before its marker is erased.
func (s *Service) readJournal(ctx context.Context, o *order, t *settings.Tenant, id string) error {
	if !o.timed() {
		return nil
	}
	entries, err := s.Catalog.Journal.Read(ctx, t.Name, id)
	o.journalStamp = entries.Get(id).Stamp
	return journal.PassingFault(err)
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
		return o.eventTime.Before(rec.Stamp) || o.eventTime.Before(o.journalStamp)
	}
	// Instances' clocks differ, so any other request yields only to a write
	// that it saw happen, never to one that had finished before it began.
	return !rec.Stamp.Equal(o.firstStamp) && rec.Stamp.After(o.arrived)
}

// tooLateToAdd is overtaken for an add, which also loses a tie with a delete.
func (o order) tooLateToAdd(rec *record.Record) bool {
	ties := o.timed() && (o.eventTime.Equal(rec.Stamp) || o.eventTime.Equal(o.journalStamp))
	return o.overtaken(rec) || (ties && !rec.Phase().Routed())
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

// place returns the time at which the journal is to know a request, given its plan for a record.
func (req Request) place(o order, before *record.Record, p plan) time.Time {
	if req.ordered && !o.overtaken(before) {
		return o.stamp(before)
	}
	return p.record.Stamp
}

func superseded() error {
	return route.Superseded.Errorf("a newer request changed or deleted this route, or its owner died; read it, and send yours again if it should still apply")
}

// Yielded reports whether an error only means that another writer came first.
func Yielded(err error) bool { return kube.IsConflict(err) || route.Is(err, route.Superseded) }
