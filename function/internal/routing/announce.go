package routing

import (
	"context"
	"errors"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/metrics"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// sendTime keeps a sink that hangs from using up the time to note that, and to answer.
func sendTime(left time.Duration) time.Duration { return min(left/2, 10*time.Second) }

// announceAll gives each job that has got this far its result, and emits the events of those that are confirmed.
func (s *Service) announceAll(ctx context.Context, jobs []*job) {
	ctx, cancel := fair.Within(ctx, sendTime)
	defer cancel()
	fair.All(ctx, jobs, func(ctx context.Context, j *job) {
		if len(jobs) > 1 && j.underway() && !j.quiet && j.req.hasSink() {
			s.readAgain(ctx, j) // its event may have waited long for the others, and must not overtake a newer one
		}
		if j.err != nil {
			return
		}
		eventType := events.TypeDeleted
		if j.isDelete() {
			replicas := j.report.Replicas // a pointer into the job would keep all of that for as long as the result
			j.result.Status.Replicas = &replicas
		} else {
			if j.pending != nil {
				j.report = probe.Report{Detail: j.pending.Error()}
			}
			result, known := s.Catalog.Describe(ctx, j.revision)
			if path := probe.URLPath(j.revision.Route); j.hostless && result.Status.URL != path {
				result.Status.URL, known = path, false // the address came too late to be asked for
			}
			if j.foreign { // it has no redirect to its index
				result.Status.URL += result.Index
			}
			eventType, j.result, j.described, j.addressUnknown = events.TypeReady, catalog.WithState(result, j.report), true, !known
			j.result.Status.Warnings = j.result.Status.Warnings.With(j.warning)
		}
		if j.pending == nil && !j.blocked && !j.quiet {
			e := s.Settings.Author.Outcome(eventType, j.req.Tenant.Name, j.result, j.req.Cause)
			j.event, j.err = &e, s.send(ctx, j.req, e)
		}
	})
}

// AnnounceReady emits route.ready for a route in normal form that liveroute did not write, on the strength of a report from Await.
func (s *Service) AnnounceReady(ctx context.Context, req Request, rev *record.Revision, report probe.Report) error {
	j := &job{req: req, plan: plan{revision: rev}, report: report, err: unconfirmed(report), foreign: true}
	s.announceAll(ctx, []*job{j})
	return s.excuseSlowSink(&j.result, j.err, true) // each sweep announces such routes again
}

func (s *Service) leftToSweep(err error) bool {
	return s.Settings.AllowSlowSink && errors.Is(err, events.ErrUnanswered)
}

// excuseSlowSink keeps a broker's dead or slow subscriber from failing a request. Sending
// again at once would only repeat the event for the others, so that is left to the sweep.
// owed says that the sweep will know of it.
func (s *Service) excuseSlowSink(result *route.Result, err error, owed bool) error {
	if !owed || !s.leftToSweep(err) {
		return err
	}
	result.Status.Warnings = result.Status.Warnings.With("the sink has the event but gave no answer in time, so one of its subscribers may be down; the next sweep sends it again")
	return nil
}

// Refuse makes the route.failed for a request event, and sends it unless the caller is unknown.
func (s *Service) Refuse(ctx context.Context, req Request, about route.Result, problem *route.Problem) (event.Event, error) {
	about.Status.Origin = req.Origin
	if req.Tenant == nil {
		return s.Settings.Author.Failure(problem, "", about, req.Cause), nil
	}
	if about.Class == "" {
		about.Class, about.Namespace = req.Tenant.Classes[0], req.Tenant.Namespaces[0]
	}
	e := s.Settings.Author.Failure(problem, req.Tenant.Name, about, req.Cause)
	ctx, cancel := fair.Within(ctx, sendTime)
	defer cancel()
	return e, s.send(ctx, req, e)
}

func (s *Service) send(ctx context.Context, req Request, e event.Event) error {
	if !req.hasSink() {
		return nil
	}
	defer s.metrics.Time(metrics.Emit)()
	if err := req.Tenant.Sink.SendFor(ctx, req.Cause, e); err != nil {
		return route.Unavailable.Errorf("%w; send the request again to emit it", err)
	}
	return nil
}
