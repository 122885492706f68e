package routing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/journal"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// This file announces what has become of routes without any request.

// Finding is what the replicas have just said of a record's active revision. They have passed it, or refuted it.
type Finding struct {
	Record *record.Record
	Report probe.Report
}

// AnnounceFindings emits route.ready or route.lost for each route that is still as it was read, unless the sink has heard that. It returns an error for each.
func (s *Service) AnnounceFindings(ctx context.Context, req Request, findings []Finding) []error {
	if len(findings) == 0 {
		return nil
	}
	jobs, records := make([]*job, len(findings)), make([]*record.Record, len(findings))
	for i, f := range findings {
		records[i] = f.Record
		jobs[i] = &job{req: req, plan: plan{record: f.Record, revision: f.Record.Active}, report: f.Report, lost: !f.Report.Passed(), quiet: true, final: true}
	}
	ahead := s.readingAhead(records)
	fair.All(ctx, jobs, func(ctx context.Context, j *job) {
		if now := ahead.readAgain(ctx, j); j.err == nil {
			j.record, j.revision = now, now.Active // which have their data
		}
		if j.err == nil && !j.lost {
			j.err = ahead.checkPods(ctx, j)
		}
	})
	entries, _ := s.readEntries(ctx, jobs) // or else it is read again
	s.announceAll(ctx, entries, jobs)
	return errorsOf(jobs)
}

func errorsOf(jobs []*job) []error {
	errs := make([]error, len(jobs))
	for i, j := range jobs {
		errs[i] = j.err
	}
	return errs
}

// warnOfLoss leaves a Kubernetes Event on the route's owner or, without one, on its own object.
func (s *Service) warnOfLoss(ctx context.Context, j *job) {
	var about corev1.ObjectReference
	owner := j.revision.Owner
	if j.foreign {
		owner, _ = s.Store.Owner(ctx, j.record.Namespace, *j.revision.Route.Owner)
	}
	switch {
	case owner != nil:
		about = corev1.ObjectReference{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: j.record.Namespace, Name: owner.Name, UID: owner.UID}
	case j.foreign:
		return
	default:
		about = j.record.Reference()
	}
	status := j.result.Status
	_ = s.Store.Warn(ctx, about, "RouteLost", // doctor says if the right is missing
		fmt.Sprintf("the route %s is lost since %s: %.800s", route.Quote(j.result.Identity().String()), status.LostAt.Format(time.RFC3339), status.Detail))
}

// AnnounceRemoved emits route.deleted for a record that something other than liveroute
// deleted, usually the garbage collector. last is the record as it was, or else only its name.
func (s *Service) AnnounceRemoved(ctx context.Context, req Request, last *record.Record) error {
	about, owner := route.Result{ID: last.ID, Route: route.Route{Namespace: last.Namespace}}, (*route.Owner)(nil)
	switch last.Phase() {
	case record.Deleting, record.Tombstone:
		return nil // whoever made the marker announces its route
	case record.Active, record.Staging:
		if last.Tenant != req.Tenant.Name || probe.IsCanary(last.Active.Route) {
			return nil
		}
		about, owner = s.Catalog.Current(ctx, last), last.Active.NamedOwner()
		about.Status.Change = route.Change{}
	case record.Absent:
		entries, err := s.Catalog.Journal.Read(ctx, req.Tenant.Name, last.ID)
		if err = journal.PassingFault(err); err != nil {
			return err
		}
		about = *cmp.Or(entries.Get(last.ID).Route, &about)
		owner = about.Owner
	}
	j := s.removalJob(ctx, req, about, owner)
	j.cannotReturn = owner != nil // what it led to went first
	if j.err == nil {
		s.confirmAndAnnounce(ctx, UntilAnswer, j)
	}
	if Yielded(j.err) {
		return nil
	}
	return j.err
}

// AnnounceGone is AnnounceRemoved for routes of which only the journal's summaries are left. It returns an error for each.
func (s *Service) AnnounceGone(ctx context.Context, req Request, gone []*route.Result) []error {
	jobs, records := make([]*job, len(gone)), make([]*record.Record, len(gone))
	for i, r := range gone {
		records[i] = &record.Record{Namespace: r.Namespace, ID: r.ID}
	}
	ahead := s.readingAhead(records)
	_ = fair.Each(ctx, gone, func(ctx context.Context, i int, r *route.Result) error {
		jobs[i] = ahead.removalJob(ctx, req, *r, r.Owner)
		jobs[i].cannotReturn, jobs[i].onlyIfOwed, jobs[i].final = true, true, true // every replica has had it
		return nil
	})
	s.confirmAndAnnounce(ctx, repairStep, slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.err != nil })...)
	return errorsOf(jobs)
}

// removalJob returns the job that tells of a route which is gone. It has yielded if the route is there again.
func (s *Service) removalJob(ctx context.Context, req Request, about route.Result, owner *route.Owner) *job {
	now, err := s.Catalog.Find(ctx, req.Tenant, about.Namespace, about.ID)
	if err == nil && (now.Phase().Routed() || now.Phase() == record.Deleting) {
		err = superseded()
	}
	if err != nil {
		return &job{err: err}
	}
	rec := &record.Record{Namespace: about.Namespace, ID: about.ID}
	if req.Tenant.PlaceOf(about.Namespace) != about.Namespace { // it may be gone too, and could then hold no sentinel
		rec.Namespace = req.Tenant.Namespaces[0]
	}
	if now.Phase() == record.Tombstone && now.Deleted.Last.Status.Revision == about.Status.Revision {
		rec = now.Record
	}
	if about.Status.Reason = cmp.Or(about.Status.Reason, req.End.Reason); about.Status.Reason == "" {
		about.Status.Reason, err = s.whyGone(ctx, about.Namespace, owner)
	}
	req.Origin = cmp.Or(about.Status.Origin, req.Origin)
	j := s.newDeleteJob(req, plan{record: rec}, about)
	j.err = cmp.Or(j.err, err)
	return j
}

// whyGone tells the garbage collector's work from someone's delete of the route's object.
func (s *Service) whyGone(ctx context.Context, namespace string, owner *route.Owner) (route.Ending, error) {
	if owner == nil {
		return route.ObjectDeleted, nil
	}
	switch _, err := s.Store.Owner(ctx, namespace, *owner); {
	case err == nil:
		return route.ObjectDeleted, nil
	case route.AsProblem(err).Lasting():
		return route.OwnerDeleted, nil
	default:
		return "", err
	}
}
