package routing

import (
	"context"
	"reflect"
	"sync"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// Add makes a route live, replacing any with the same identity, and emits route.ready.
func (s *Service) Add(ctx context.Context, req Request, in route.Route) (Outcome, error) {
	c, rec, out, err := s.prepare(ctx, req, in)
	if err != nil {
		return out, err
	}
	rev, report, err := c.apply(ctx, rec)
	if err != nil {
		return out, err
	}
	out.Existed = c.existed
	out.Result = s.result(ctx, rev).checked(report)
	if !report.Passed() {
		return out, nil // only for a lenient request
	}
	return s.emit(ctx, req, events.TypeReady, out)
}

// prepare does all that can refuse a route before anything is written.
func (s *Service) prepare(ctx context.Context, req Request, in route.Route) (*change, *kube.Record, Outcome, error) {
	c := &change{Service: s, req: req, order: newOrder(req, false)}
	r, err := in.Normalize(req.Tenant.Defaults())
	if err != nil {
		return nil, nil, Outcome{}, err
	}
	out := Outcome{Result: route.Result{ID: r.Identity().ID(), Route: r}}
	if err := s.admit(req, r); err != nil {
		return nil, nil, out, err
	}
	c.class = s.classes[r.Class]

	var resolveErr error
	var wg sync.WaitGroup
	wg.Go(func() { c.want, resolveErr = s.resolve(ctx, req, c.class, r) })
	rec, err := c.load(ctx, r)
	wg.Wait()
	switch {
	case err != nil:
		return nil, nil, out, err
	case c.order.late(rec): // a late event's target is often gone too, which matters less
		return nil, nil, out, superseded()
	}
	// A result sent again is unchanged, and stays with the door that it came through.
	if resolveErr == nil && req.Origin == route.OriginAPI && rec.Active != nil && reflect.DeepEqual(rec.Active.Route, r) {
		c.want.Origin, c.want.Source = rec.Active.Origin, rec.Active.Source
	}
	if resolveErr == nil && rec.Active == nil {
		resolveErr = c.checkServerName(ctx, r)
	}
	return c, rec, out, resolveErr
}
