package routing

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/claims"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// job is a plan on its way to being confirmed and announced. Its record follows each write and read.
type job struct {
	plan
	req Request
	// replaced, if set, is the record that a request's add has written its revision over.
	replaced *record.Record
	// arrived is when a request's add did, and pods are those that it selects, as they were read then.
	arrived time.Time
	pods    []*kube.PodState
	// warning, if set, is about how the request spelled its route.
	warning string
	// confirmers are the classes whose replicas must confirm it.
	confirmers []*settings.Class
	// quiet is set if the job changes nothing, and is announced only if the journal says that is owed. A delete is then not announced.
	quiet bool
	// onlyIfOwed is set if a delete is announced only if the journal says that is owed.
	onlyIfOwed bool
	// final is as in journal.Sending.
	final bool
	// stamp is the time of its request, if that is later than its record's.
	stamp time.Time
	// cannotReturn and held are as in probe.Lacks.
	cannotReturn, held bool
	// keyed is set if its event has the id of an End's key.
	keyed bool
	// foreign is set if liveroute did not write the route.
	foreign bool

	// passiveWritten is set once the revision's passive children exist.
	passiveWritten bool
	// pending is set if the job is not waited for, and says why.
	pending error
	report  probe.Report
	// hostless is set if the report is about a request that names no host.
	hostless bool
	// blocked is set if every replica has the revision, but it is not ready, and the request allows that.
	blocked bool
	// lost is set if it is to announce that the revision is not ready.
	lost bool
	// sending is set once the journal says that its event is on its way.
	sending *sending
	// journaled is set once the journal has the job.
	journaled bool
	// pruneFailed is set if some retired children may be left.
	pruneFailed bool
	// result is what the job's event says, once described is set.
	result                    route.Result
	described, addressUnknown bool
	event                     *event.Event
	err                       error
}

func (s *Service) newAddJob(req Request, p plan) *job {
	class := s.Settings.Classes[p.revision.Route.Class]
	return &job{plan: p, req: req, confirmers: []*settings.Class{class}}
}

// newDeleteJob carries on from a marker, or from no record at all. Then about is all that is known of the route.
func (s *Service) newDeleteJob(req Request, p plan, about route.Result) *job {
	j := &job{plan: p, req: req, result: about, described: true, quiet: req.OnlyNews && p.record.Deleted == nil}
	key := req.End.Key
	if memory := p.record.Deleted; memory != nil {
		j.result, key = memory.Last, memory.EventKey
	}
	if j.keyed = key != ""; j.keyed {
		j.req.Cause.Key, j.result.Status.Revision = cmp.Or(req.Cause.Key, key), ""
	}
	j.result.Namespace = cmp.Or(j.result.Namespace, p.record.Namespace)
	j.result.Status.Origin = cmp.Or(j.result.Status.Origin, req.Origin)

	// A route that is known only by its id may have been in any of the tenant's classes.
	names := req.Tenant.Classes
	if len(names) == 1 || j.result.Class != "" {
		j.result.Class = cmp.Or(j.result.Class, names[0])
		names = []string{j.result.Class}
	}
	if class := s.Settings.Classes[names[0]]; class != nil {
		j.record = j.record.For(class.Renderer)
	}
	for _, name := range names {
		if class := s.Settings.Classes[name]; class != nil {
			j.confirmers = append(j.confirmers, class)
		} else {
			j.err = route.NotConfirmed.Errorf("the route is removed, but class %s is no longer configured, so its proxy cannot be asked", name)
		}
	}
	return j
}

func (j *job) isDelete() bool { return j.revision == nil }

func (j *job) isStaged() bool { return !j.isDelete() && j.record.Staged.Is(j.revision) }

// underway reports whether nothing has stopped the job so far.
func (j *job) underway() bool { return j.err == nil && j.pending == nil }

// confirmAndAnnounce takes written jobs to their end, all of them one step at a time, so
// that they wait for the proxy together. What stops a job is left in its err.
func (s *Service) confirmAndAnnounce(ctx context.Context, limit fair.Limit, jobs ...*job) {
	if len(jobs) == 0 {
		return
	}
	entries, err := s.readEntries(ctx, jobs)
	if deletes := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return !j.isDelete() || !j.isListed() }); len(deletes) > 0 {
		for _, j := range deletes {
			j.err = cmp.Or(j.err, err)
		}
		s.checkLeftBehind(ctx, entries, deletes)
	}
	s.attach(ctx, limit, jobs)
	fair.All(ctx, jobs, s.notePending)
	staged := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return !j.isStaged() })
	s.confirm(ctx, limit, staged)
	fair.All(ctx, staged, s.switchTraffic)
	s.confirm(ctx, limit, jobs)
	fair.All(ctx, jobs, s.removeLeftovers)
	s.announceAll(ctx, entries, jobs)
	fair.All(ctx, jobs, s.closeRecord)
}

func (s *Service) notePending(ctx context.Context, j *job) {
	if j.isDelete() {
		return
	}
	if j.pending = j.revision.Withdrawal(); j.pending == nil && j.req.allowPending {
		j.pending = s.Store.CheckEndpoints(ctx, j.record, j.revision)
	}
}

// switchTraffic makes a staged revision the active one.
func (s *Service) switchTraffic(ctx context.Context, j *job) {
	if j.err == nil {
		j.err = s.save(ctx, j, j.record.With(j.revision, nil))
	}
}

// removeLeftovers deletes the children that no replica uses any more, and frees a deleted route's claim.
func (s *Service) removeLeftovers(ctx context.Context, j *job) {
	switch lost := kube.IsConflict(j.err); {
	case lost && j.build:
		s.discardOvertaken(ctx, j)
	case lost:
	case j.report.Unsupported:
		s.takeBackUnsupported(ctx, j)
	case j.isDelete():
		if err := s.Store.Prune(ctx, j.record.Namespace, j.record.Retired); err != nil {
			j.err, j.pruneFailed = cmp.Or(j.err, err), true
		} else if r := j.result.Route; r.Protocol != "" && !j.onlyIfOwed && claims.Needed(s.Settings, j.req.Tenant, r) {
			_ = s.Claims.ReleaseFor(ctx, j.req.Tenant, r) // or else the sweep will
		}
	case j.underway(): // the route is live whatever happens here
		j.pruneFailed = s.Store.Prune(ctx, j.record.Namespace, j.record.Retired) != nil
	}
}

// discardOvertaken removes children that a job may have written after a newer one had dropped their names.
func (s *Service) discardOvertaken(ctx context.Context, j *job) {
	now, err := s.Store.Load(ctx, j.record.Namespace, j.record.ID)
	if err != nil {
		return // the sweep will
	}
	named := now.ChildRefs()
	var strays []record.ChildRef
	for _, child := range j.record.Children(j.revision) {
		if !slices.Contains(named, child.ChildRef) {
			strays = append(strays, child.ChildRef)
		}
	}
	_ = s.Store.Prune(ctx, j.record.Namespace, strays)
}

// closeRecord leaves in the record only what is still to be done.
func (s *Service) closeRecord(ctx context.Context, j *job) {
	if j.isDelete() {
		s.closeMarker(ctx, j)
		return
	}
	if (j.underway() || errors.Is(j.err, events.ErrUndelivered)) && len(j.record.Retired) > 0 && !j.pruneFailed {
		next := *j.record
		next.Retired = nil
		_ = s.save(ctx, j, &next) // a retry or the sweep does what fails here
	}
}

// closeMarker erases a marker, unless a retry or the sweep still has to announce its route.
func (s *Service) closeMarker(ctx context.Context, j *job) {
	unconfirmedOnly := j.req.bestEffortDelete && route.Is(j.err, route.NotConfirmed) && (j.journaled || !j.isListed()) && !j.pruneFailed && !j.req.hasSink()
	if (j.err == nil || unconfirmedOnly) && j.record.Phase() == record.Deleting {
		if j.err = s.Store.Erase(ctx, j.record); kube.IsConflict(j.err) {
			j.err = nil
		}
	}
	if j.req.bestEffortDelete && !kube.IsConflict(j.err) && !errors.Is(j.err, events.ErrUndelivered) {
		j.err = nil
	}
}
