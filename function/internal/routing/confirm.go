package routing

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/metrics"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// evidenceFresh is how long what the replicas said of one route may wait for the others.
const evidenceFresh = time.Second

// UntilAnswer leaves just the time to tidy up, announce and answer.
func UntilAnswer(left time.Duration) time.Duration { return left - min(left/8, time.Second) }

// confirm waits until every replica has what the jobs wrote, and then reads each
// added route's record and pods again. A replica never goes back, so if the record still
// holds the revision then, all of them serve it at that moment.
func (s *Service) confirm(ctx context.Context, limit fair.Limit, jobs []*job) {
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
	records := make([]*record.Record, len(jobs))
	for i, j := range jobs {
		records[i] = j.record
	}
	ahead := s.readingAhead(records)
	fair.All(ctx, jobs, func(ctx context.Context, j *job) {
		if j.err = unconfirmed(j.report); j.isDelete() && j.err == nil {
			return
		}
		if j.report.Blocked && j.req.allowBlocked && !j.isDelete() {
			j.blocked, j.err = true, nil
		}
		var podErr error
		var wg sync.WaitGroup
		if !j.isDelete() {
			wg.Go(func() { podErr = ahead.checkPods(ctx, j) })
		}
		now := ahead.readAgain(ctx, j)
		wg.Wait()
		if j.err = cmp.Or(j.err, podErr); j.err == nil {
			j.record = now
		}
	})
}

// readAgain returns a job's record as it is now, and stops the job if a newer request has undone its work, or it could still be taken back.
func (s *Service) readAgain(ctx context.Context, j *job) *record.Record {
	now, err := s.Store.Load(ctx, j.record.Namespace, j.record.ID)
	if err == nil && (probe.Overtaken(j.expectation(), now) || now.MayLose(j.revision)) {
		j.err = kube.ErrConflict
	}
	j.err = cmp.Or(j.err, err)
	return now
}

// checkPods returns an error if a pod has ended while the job waited.
func (s *Service) checkPods(ctx context.Context, j *job) error {
	fault, err := s.Store.FindPodFault(ctx, j.revision, record.PodFault)
	if err == nil && fault != nil {
		err = route.NotConfirmed.Errorf("the route is written, but %w", fault)
	}
	return err
}

// await asks each class once for all its jobs, and leaves the answers in their reports.
func (s *Service) await(ctx context.Context, limit fair.Limit, jobs []*job) {
	defer s.Metrics.Time(metrics.Confirm)()
	ctx, stop := fair.Within(ctx, limit)
	defer stop()
	byClass := map[*settings.Class][]*job{}
	for _, j := range jobs {
		j.report, j.blocked = probe.Report{}, false
		for _, class := range j.confirmers {
			byClass[class] = append(byClass[class], j)
		}
	}
	var mu sync.Mutex // guards the reports
	var wg sync.WaitGroup
	for class, jobs := range byClass {
		wg.Go(func() {
			expectations := make([]probe.Expectation, len(jobs))
			for i, j := range jobs {
				expectations[i] = j.expectation()
				if serves, is := expectations[i].(probe.Serves); is {
					serves.Client = class.Client(ctx, j.revision)
					expectations[i], j.hostless = serves, serves.Client.Host == ""
				}
			}
			reports := class.Await(ctx, expectations...)
			mu.Lock()
			defer mu.Unlock()
			for i, j := range jobs {
				j.report = merge(j.report, reports[i])
			}
		})
	}
	wg.Wait()
}

// expectation returns what the replicas must show of the job, but for the client that asks.
func (j *job) expectation() probe.Expectation {
	if j.isDelete() {
		last := cmp.Or(j.record.Deleted, &record.Deletion{Last: j.result}).Last
		return probe.Lacks{Tenant: j.req.Tenant.Name, Record: j.record, Last: last, Held: j.held, CannotReturn: j.held || j.cannotReturn || j.quiet}
	}
	serves := probe.Serves{Record: j.record, Revision: j.revision, Asked: j.arrived, Pods: j.pods}
	if !j.req.allowBlocked {
		serves.Patience = probe.BlockedPatience
	}
	return serves
}

// merge adds up the reports of several classes. One that has failed stands for all.
func merge(sum, next probe.Report) probe.Report {
	switch {
	case !next.Passed() || (sum.Total == 0 && sum.Detail == ""):
		return next
	case !sum.Passed():
		return sum
	}
	sum.Confirmed, sum.Total = sum.Confirmed+next.Confirmed, sum.Total+next.Total
	return sum
}

func unconfirmed(report probe.Report) error {
	switch {
	case report.Passed():
		return nil
	case report.Unsupported:
		return route.Invalid.Errorf("%s", report.Detail)
	}
	return route.NotConfirmed.Errorf("confirmed by %d of %d replicas: %s. What was written stays; send the request again to carry on", report.Confirmed, report.Total, report.Detail)
}

// Await waits until every replica of a class meets an expectation about something that liveroute did not write.
func (s *Service) Await(ctx context.Context, class string, expectation probe.Expectation) (probe.Report, error) {
	defer s.Metrics.Time(metrics.Confirm)()
	ctx, stop := fair.Within(ctx, UntilAnswer)
	defer stop()
	report := s.Settings.Classes[class].Await(ctx, expectation)[0]
	return report, unconfirmed(report)
}
