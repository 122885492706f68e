package routing

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/journal"
	"github.com/liveroute/liveroute/kube"
)

// The jobs that go together are one tenant's, and each is for another route.

// sending is a job's event on its way.
type sending struct {
	journal.Sending
	// mayBeLate is set if it has waited for other jobs, or another request has come as far meanwhile.
	mayBeLate bool
}

// isListed reports whether the job is for the journal at all.
func (j *job) isListed() bool { return !j.req.unlisted && (!j.isDelete() || !j.quiet) }

// statement returns what the job has found out and is to announce, or nothing.
func (j *job) statement(e journal.Entry) (s journal.Statement) {
	switch {
	case !j.underway() || j.blocked || (j.isDelete() && j.quiet):
		return ""
	case j.isDelete():
		s = journal.Deleted
	case j.lost:
		s = journal.Lost
	default:
		s = journal.Ready(j.revision.ID)
	}
	if (j.quiet || j.onlyIfOwed) && !e.Owes(s) && (!j.isDelete() || e.Route == nil) {
		return ""
	}
	return s
}

// summary returns the route as an entry is to know it after the job.
func (j *job) summary(e journal.Entry) *route.Result {
	switch {
	case !j.isDelete():
		return journal.SummaryOf(j.record.Active)
	case e.Route == nil && !e.Owes(journal.Deleted), e.Route != nil && e.Route.Status.Revision != j.result.Status.Revision:
		return e.Route
	}
	return journal.Summary(j.result)
}

func (s *Service) readEntries(ctx context.Context, jobs []*job) (*journal.Copy, error) {
	ids := make([]string, len(jobs))
	for i, j := range jobs {
		ids[i] = j.record.ID
	}
	entries, err := s.Catalog.Journal.Read(ctx, jobs[0].req.Tenant.Name, ids...)
	return entries, journal.PassingFault(err)
}

// noteBegun gives the journal each job's route, its place in the order, and what it is about to say. A job that it cannot take says nothing.
func (s *Service) noteBegun(ctx context.Context, entries *journal.Copy, jobs []*job) {
	byID, turnRead, now := map[string]*job{}, map[string]int{}, time.Now()
	begin := func(j *job, e journal.Entry) journal.Entry {
		e = e.Stamped(j.record.Stamp).Stamped(j.stamp)
		if j.foreign {
			e.Source = j.req.Source
		} else if !j.isDelete() {
			e.Source = ""
		}
		said := j.statement(e)
		if e.Route, j.sending = j.summary(e), nil; said == "" {
			return e
		}
		j.sending = &sending{mayBeLate: len(jobs) > 1 || e.Turn != turnRead[j.record.ID]}
		j.sending.Sending = journal.Sending{Statement: said, Begun: e.Begin(said, now), About: journal.Summary(j.result), Heard: true, Final: j.final}
		if !j.req.hasSink() { // so nothing can go wrong
			return j.sending.Begun.End(j.sending.Sending)
		}
		return j.sending.Begun
	}
	for _, j := range jobs {
		if kube.IsConflict(j.err) {
			continue
		}
		turnRead[j.record.ID] = entries.Get(j.record.ID).Turn
		if begin(j, entries.Get(j.record.ID)); j.isListed() {
			byID[j.record.ID] = j
		}
	}
	err := entries.Update(ctx, slices.Collect(maps.Keys(byID)), func(id string, e journal.Entry) journal.Entry { return begin(byID[id], e) })
	for _, j := range byID {
		if j.journaled = err == nil; journal.PassingFault(err) != nil {
			j.err = cmp.Or(j.err, error(route.Unavailable.Errorf("the route is written, but not yet announced; send the request again: %s", err.Error())))
		}
	}
}

// noteEnded tells the journal what the sink has heard. If that fails, a sweep says it again.
func (s *Service) noteEnded(ctx context.Context, entries *journal.Copy, jobs []*job) {
	byID := map[string]journal.Sending{}
	for _, j := range jobs {
		if j.sending != nil && j.journaled && j.req.hasSink() {
			j.sending.Heard = j.err == nil
			byID[j.record.ID] = j.sending.Sending
		}
	}
	_ = entries.Update(ctx, slices.Collect(maps.Keys(byID)), func(id string, e journal.Entry) journal.Entry { return e.End(byID[id]) })
}
