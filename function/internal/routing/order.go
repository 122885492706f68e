package routing

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// order places one request among the others for its route.
type order struct {
	event   time.Time // zero counts as now
	arrived time.Time
	delete  bool
	first   *time.Time // the record's stamp when first read
}

func newOrder(req Request, isDelete bool) *order {
	return &order{event: req.Time, arrived: time.Now(), delete: isDelete}
}

// late reports whether the record holds the work of a newer request.
func (o *order) late(rec *kube.Record) bool {
	if !o.event.IsZero() {
		return o.event.Before(rec.Stamp) || (o.event.Equal(rec.Stamp) && rec.Active == nil && !o.delete)
	}
	// Instances' clocks differ, so any other request yields only to a write
	// that it saw happen, never to one that had finished before it began.
	if o.first == nil {
		o.first = &rec.Stamp
	}
	return !rec.Stamp.Equal(*o.first) && rec.Stamp.After(o.arrived)
}

// stamp returns the record's stamp once this request has changed it.
func (o *order) stamp(rec *kube.Record) time.Time {
	switch {
	case !o.event.IsZero():
		return o.event.UTC()
	case o.arrived.After(rec.Stamp):
		return o.arrived.UTC()
	default: // past an event from a fast clock, so that its repeat is late
		return rec.Stamp.Add(time.Nanosecond)
	}
}

func superseded() error {
	return route.Superseded.Errorf("a newer request changed or deleted this route, or its owner died; read it, and send yours again if it should still apply")
}

// backOff waits a short random time, after losing a compare-and-swap.
func backOff(ctx context.Context, attempt int) error {
	select {
	case <-ctx.Done():
		return route.Unavailable.Errorf("the route's objects kept changing, or are still being deleted; try again")
	case <-time.After(rand.N(time.Duration(min(attempt+1, 25)) * 2 * time.Millisecond)): //nolint:gosec // jitter
		return nil
	}
}

// yielded reports whether an error only means that another writer came first.
func yielded(err error) bool { return kube.Lost(err) || route.Is(err, route.Superseded) }
