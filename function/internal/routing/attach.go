package routing

import (
	"context"
	"slices"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
)

// attach puts detached routes on the proxy once Kubernetes has made their endpoints. A replica may still hear of those after
// the route, so one that takes another's requests goes on trial first. If all that is slow, they must still come to serve while the function sleeps.
func (s *Service) attach(ctx context.Context, limit fair.Limit, jobs []*job) {
	waiting, cancel := fair.Within(ctx, func(left time.Duration) time.Duration { return limit(left) / 2 })
	defer cancel()
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.isDelete() || !j.record.Detached })
	fair.All(ctx, jobs, func(ctx context.Context, j *job) {
		s.Store.AwaitSlices(waiting, j.record, j.revision)
		s.saveAttachment(ctx, j, s.needsTrial(ctx, j))
	})
	if jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j.err != nil || !j.record.OnTrial }); len(jobs) > 0 {
		s.await(waiting, fair.Share(1), jobs)
		fair.All(ctx, jobs, s.endTrial)
	}
}

// needsTrial is false for a backend without endpoints, which no replica could show.
func (s *Service) needsTrial(ctx context.Context, j *job) bool {
	rev := j.revision
	return rev.Route.Protocol == route.HTTP && !rev.TakesNothing && !rev.Withdrawn() && s.Store.CheckEndpoints(ctx, j.record, rev) == nil
}

func (s *Service) endTrial(ctx context.Context, j *job) {
	if j.report.Unsupported {
		j.err = unconfirmed(j.report)
		return
	}
	j.report = probe.Report{} // which says nothing of the live rule
	s.saveAttachment(ctx, j, false)
}

func (s *Service) saveAttachment(ctx context.Context, j *job, onTrial bool) {
	next := *j.record
	next.Detached, next.OnTrial = onTrial, onTrial
	j.err = s.save(ctx, j, &next)
}
