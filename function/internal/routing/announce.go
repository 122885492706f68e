package routing

import (
	"context"
	"errors"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/journal"
	"github.com/liveroute/liveroute/function/internal/metrics"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// sendTime keeps a sink that hangs from using up the time to note that, and to answer.
func sendTime(left time.Duration) time.Duration { return min(left/2, 10*time.Second) }

// announceAll gives each job that has got this far its result, and emits the events that are due. The journal
// has each before the sink does, so that a sweep makes up for whatever goes wrong in between.
func (s *Service) announceAll(ctx context.Context, entries *journal.Copy, jobs []*job) {
	fair.All(ctx, jobs, s.describe)
	s.noteBegun(ctx, entries, jobs)
	defer s.noteEnded(ctx, entries, jobs)
	ctx, cancel := fair.Within(ctx, sendTime)
	defer cancel()
	fair.All(ctx, jobs, func(ctx context.Context, j *job) {
		if j.sending == nil || j.err != nil {
			return
		}
		if j.sending.mayBeLate && j.req.Tenant.Sink != nil && !j.foreign {
			s.readAgain(ctx, j) // its event must not overtake a newer one
		}
		if j.err == nil {
			s.emit(ctx, j)
		}
	})
}

func (s *Service) describe(ctx context.Context, j *job) {
	switch {
	case j.err != nil:
	case j.isDelete():
		replicas := j.report.Replicas // a pointer into the job would keep all of that for as long as the result
		j.result.Status.Replicas = &replicas
	default:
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
		j.result, j.described, j.addressUnknown = catalog.WithState(result, j.report), true, !known
		j.result.Status.Warnings = j.result.Status.Warnings.With(j.warning)
	}
}

func (s *Service) emit(ctx context.Context, j *job) {
	eventType, turn := events.TypeReady, j.sending.Begun.Turn
	switch {
	case j.lost:
		eventType, j.result.Status.LostAt = events.TypeLost, j.sending.Begun.LostAt()
		s.warnOfLoss(ctx, j)
	case j.isDelete():
		eventType = events.TypeDeleted
	}
	if j.keyed {
		turn = 0
	}
	e := s.Settings.Author.Outcome(eventType, j.req.Tenant.Name, j.result, j.req.Cause, turn)
	j.event, j.err = &e, s.send(ctx, j.req, e)
}

// AnnounceForeign emits route.ready for a route in normal form that liveroute did not write, on the strength of a report from Await.
// In a sweep, it emits route.lost if the report refutes one that was ready.
func (s *Service) AnnounceForeign(ctx context.Context, req Request, rev *record.Revision, report probe.Report) error {
	rec := &record.Record{Namespace: rev.Route.Namespace, ID: rev.Route.Identity().ID(), Active: rev}
	j := &job{req: req, plan: plan{record: rec, revision: rev}, report: report, foreign: true, final: req.allowBlocked}
	entries, _ := s.readEntries(ctx, []*job{j}) // or else it is read again
	e := entries.Get(rec.ID)
	if j.lost = req.allowBlocked && report.Refuted && (e.MayBeReady() || e.Said == journal.Lost); !j.lost && !report.Passed() {
		return unconfirmed(report)
	}
	j.quiet = j.lost
	s.announceAll(ctx, entries, []*job{j})
	return s.excuseSlowSink(&j.result, j.err, true) // each sweep announces such routes again
}

// excuseSlowSink keeps a broker's dead or slow subscriber from failing a request. Sending
// again at once would only repeat the event for the others, so that is left to the sweep.
// owed says that the sweep will know of it.
func (s *Service) excuseSlowSink(result *route.Result, err error, owed bool) error {
	if !owed || !s.Settings.AllowSlowSink || !errors.Is(err, events.ErrUnanswered) {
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
	defer s.Metrics.Time(metrics.Emit)()
	if err := req.Tenant.Sink.SendFor(ctx, req.Cause, e); err != nil {
		return route.Unavailable.Errorf("%w; send the request again to emit it", err)
	}
	return nil
}
