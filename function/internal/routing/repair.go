package routing

import (
	"context"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// The sweep's writes. Each starts from the record as the sweep read it, and so
// fails if a request has touched the route since.

// repair applies a change on the sweep's behalf, and announces it if that took any work.
func (c *change) repair(ctx context.Context, rec *kube.Record, done *route.SweepReport) error {
	rev, report, err := c.apply(ctx, rec)
	if err != nil || !c.wrote {
		return err
	}
	if done.Repaired = []string{rec.ID}; report.Passed() {
		_, err = c.emit(ctx, c.req, events.TypeReady, Outcome{Result: c.result(ctx, rev).checked(report)})
	}
	return err
}

func (s *Service) remove(ctx context.Context, req Request, rec *kube.Record, done *route.SweepReport) error {
	marker, err := s.mark(ctx, req, rec, route.Result{}, nil)
	if err == nil {
		_, err = s.finishDelete(ctx, req, marker, Outcome{})
	}
	if err == nil {
		done.Removed = []string{rec.ID}
	}
	return err
}

func (s *Service) expire(ctx context.Context, rec *kube.Record, done *route.SweepReport) error {
	err := s.kube.Erase(ctx, rec)
	if err == nil {
		done.Markers = 1
	}
	return err
}
