package routing

import (
	"context"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/metrics"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// watchEvery is how often a waiting request looks whether a newer one has overtaken it.
const watchEvery = 500 * time.Millisecond

// settle takes a written revision through to live: the switch if it is staged,
// confirmation, and the removal of what it replaced.
func (c *change) settle(ctx context.Context, rec *kube.Record, rev *kube.Revision) (report traefik.Report, err error) {
	var vacant error
	if c.req.Lenient {
		vacant = c.kube.Router(rec, rev, c.class.Edge).Vacant(ctx)
	}
	if rec.Staged.Is(rev) {
		if vacant == nil {
			if rec, report, err = c.confirm(ctx, rec, rev); err != nil {
				return report, err
			}
		}
		if rec, err = c.kube.Save(ctx, rec.With(rev, nil), c.class.Edge); err != nil {
			return report, err
		}
	}
	if vacant != nil {
		return traefik.Report{Detail: vacant.Error()}, nil
	}
	if rec, report, err = c.confirm(ctx, rec, rev); err != nil {
		return report, err
	}
	c.retire(ctx, rec)
	return report, nil
}

// confirm waits until every replica has the revision, and returns the record as
// it is after that. A replica never goes back, so if the record still holds the
// revision then, all of them serve it at that moment.
func (c *change) confirm(ctx context.Context, rec *kube.Record, rev *kube.Revision) (*kube.Record, traefik.Report, error) {
	staged := rec.Staged.Is(rev)
	stands := func(now *kube.Record) bool {
		return !now.Terminating() && (now.Staged.Is(rev) || (!staged && now.Active.Is(rev)))
	}
	report, err := c.await(ctx, c.class, c.class.fleet.Serves(c.kube.Router(rec, rev, c.class.Edge)), rec, stands)
	if err != nil {
		return nil, report, err
	}
	now, err := c.kube.Load(ctx, rec.Namespace, rec.ID)
	if err == nil && !stands(now) {
		err = kube.ErrLost
	}
	return now, report, err
}

// await runs a test on a class's replicas until it passes. It gives ErrLost as
// soon as stands is false of the record, which may be nil.
func (s *Service) await(ctx context.Context, c *class, test traefik.Test, rec *kube.Record, stands func(*kube.Record) bool) (traefik.Report, error) {
	defer s.metrics.Time(metrics.Confirm)()
	ctx, stop := beforeAnswer(ctx)
	defer stop()
	done := make(chan traefik.Report, 1)
	go func() { done <- c.fleet.Await(ctx, test) }()
	tick := time.NewTicker(watchEvery)
	defer tick.Stop()
	for {
		select {
		case report := <-done:
			if !report.Passed() {
				return report, route.NotConfirmed.Errorf("confirmed by %d of %d replicas: %s. What was written stays; send the request again to carry on", report.Confirmed, report.Total, report.Detail)
			}
			return report, nil
		case <-tick.C:
			if rec == nil {
				continue
			}
			if now, err := s.kube.Load(ctx, rec.Namespace, rec.ID); err == nil && !stands(now) {
				return traefik.Report{}, kube.ErrLost
			}
		}
	}
}

// retire removes the children that no replica uses any more. The route is live
// whatever happens here, and a retry or the sweep finishes what fails.
func (c *change) retire(ctx context.Context, rec *kube.Record) {
	if len(rec.Retired) == 0 || c.kube.Prune(ctx, rec.Namespace, rec.Retired) != nil {
		return
	}
	next := *rec
	next.Retired = nil
	_, _ = c.kube.Save(ctx, &next, c.class.Edge)
}
