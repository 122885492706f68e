package routing

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/bounded"
	"github.com/liveroute/liveroute/function/internal/classes"
	"github.com/liveroute/liveroute/function/internal/metrics"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/internal/ahead"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/kube"
)

// blockedPatience is how long a wait goes on for a route whose requests something else takes.
// That may have been deleted just before, and a proxy's throttle may hold that back.
const blockedPatience = 4 * time.Second

// evidenceFresh is how long what the replicas said of one route may wait for the others.
const evidenceFresh = time.Second

// untilAnswer leaves just the time to tidy up, announce and answer.
func untilAnswer(left time.Duration) time.Duration { return left - min(left/8, time.Second) }

// confirm waits until every replica has what the jobs wrote, and then reads each
// added route's record and pods again. A replica never goes back, so if the record still
// holds the revision then, all of them serve it at that moment.
func (s *Service) confirm(ctx context.Context, limit bounded.Limit, jobs []*job) {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return !j.underway() })
	if len(jobs) == 0 {
		return
	}
	start := time.Now()
	s.await(ctx, limit, jobs)
	// Those that passed may have done so long before the wait for the others was given up.
	if failed := func(j *job) bool { return !j.report.Passed() }; time.Since(start) > evidenceFresh && slices.ContainsFunc(jobs, failed) {
		if again := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return failed(j) || j.isDelete() }); len(again) > 0 {
			s.await(ctx, limit, again)
		}
	}
	var ids []string
	for _, j := range jobs {
		ids = append(ids, j.record.ID)
	}
	bounded.Each(ahead.For(ids).In(ctx), jobs, func(ctx context.Context, j *job) {
		if j.err = unconfirmed(j.report); j.isDelete() && j.err == nil {
			return
		}
		if j.report.Blocked && j.req.AllowBlocked && !j.isDelete() {
			j.blocked, j.err = true, nil
		}
		var podErr error
		var wg sync.WaitGroup
		if !j.isDelete() {
			wg.Go(func() { podErr = s.checkPods(ctx, j) })
		}
		now := s.readAgain(ctx, j)
		wg.Wait()
		if j.err = cmp.Or(j.err, podErr); j.err == nil {
			j.record = now
		}
	})
}

// readAgain returns a job's record as it is now, and stops the job if a newer request has undone its work.
func (s *Service) readAgain(ctx context.Context, j *job) *kube.Record {
	now, err := s.Kube.Load(ctx, j.record.Namespace, j.record.ID)
	if err == nil && !j.stillHeldBy(now) {
		j.err = kube.ErrLost
	}
	j.err = cmp.Or(j.err, err)
	return now
}

// await asks each class once for all its jobs, and leaves the answers in their reports.
func (s *Service) await(ctx context.Context, limit bounded.Limit, jobs []*job) {
	defer s.Metrics.Time(metrics.Confirm)()
	ctx, stop := bounded.Time(ctx, limit)
	var watch sync.WaitGroup
	watch.Go(func() { s.stopOnceOvertaken(ctx, stop, jobs) })
	defer watch.Wait()
	defer stop()

	// A probe's backend may hang, which must not hold up the jobs that need only the proxy.
	type group struct {
		class  *classes.Class
		probed bool
	}
	groups := map[group][]*job{}
	for _, j := range jobs {
		j.report, j.blocked = proxy.Report{}, false
		for _, class := range j.confirmers {
			g := group{class, !j.isDelete() && j.revision.Route.Probe != nil}
			groups[g] = append(groups[g], j)
		}
	}
	var mu sync.Mutex // guards the reports
	var wg sync.WaitGroup
	for g, jobs := range groups {
		wg.Go(func() {
			expectations := make([]proxy.Expectation, len(jobs))
			for i, j := range jobs {
				expectations[i] = s.expectation(ctx, j)
			}
			reports := g.class.Await(ctx, expectations...)
			mu.Lock()
			defer mu.Unlock()
			for i, j := range jobs {
				j.report = merge(j.report, reports[i])
			}
		})
	}
	wg.Wait()
}

// stopOnceOvertaken ends a wait that has become pointless for all its jobs. It reads one record at a time.
func (s *Service) stopOnceOvertaken(ctx context.Context, stop func(), jobs []*job) {
	for start := time.Now(); len(jobs) > 0; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(replicas.LookAgainAfter(time.Since(start))):
		}
		if now, err := s.Kube.Load(ctx, jobs[0].record.Namespace, jobs[0].record.ID); err == nil && !jobs[0].stillHeldBy(now) {
			jobs = jobs[1:]
		}
	}
	stop()
}

func (s *Service) expectation(ctx context.Context, j *job) proxy.Expectation {
	if j.isDelete() {
		return proxy.Lacks{Tenant: j.req.Tenant.Name, Record: j.record, Last: cmp.Or(j.record.Deleted, &kube.Deletion{Last: j.result}).Last}
	}
	serves := s.serves(ctx, j.record, j.revision)
	serves.Asked, j.hostless = j.asked, serves.Client.Host == ""
	if !j.req.AllowBlocked {
		serves.Patience = blockedPatience
	}
	return serves
}

func (s *Service) serves(ctx context.Context, rec *kube.Record, rev *kube.Revision) proxy.Serves {
	return proxy.Serves{Record: rec, Revision: rev, Client: s.Classes.Get(rev.Route.Class).Client(ctx, rev.Route)}
}

// stillHeldBy reports whether a later state of the record still holds the job's work.
func (j *job) stillHeldBy(now *kube.Record) bool {
	if j.isDelete() {
		return !now.Phase().Routed() || now.Tenant != j.req.Tenant.Name
	}
	return !now.Terminating() && (now.Staged.Is(j.revision) || (!j.isStaged() && now.Active.Is(j.revision)))
}

// merge adds up the reports of several classes. One that has failed stands for all.
func merge(sum, next proxy.Report) proxy.Report {
	switch {
	case !next.Passed() || sum == proxy.Report{}:
		return next
	case !sum.Passed():
		return sum
	}
	sum.Confirmed, sum.Total = sum.Confirmed+next.Confirmed, sum.Total+next.Total
	return sum
}

func unconfirmed(report proxy.Report) error {
	if report.Passed() {
		return nil
	}
	return route.NotConfirmed.Errorf("confirmed by %d of %d replicas: %s. What was written stays; send the request again to carry on", report.Confirmed, report.Total, report.Detail)
}

// Await waits until every replica of a class meets an expectation about something that liveroute did not write.
func (s *Service) Await(ctx context.Context, class string, expectation proxy.Expectation) (proxy.Report, error) {
	defer s.Metrics.Time(metrics.Confirm)()
	ctx, stop := bounded.Time(ctx, untilAnswer)
	defer stop()
	report := s.Classes.Get(class).Await(ctx, expectation)[0]
	return report, unconfirmed(report)
}
