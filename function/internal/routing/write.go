package routing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/liveroute/liveroute/function/internal/claims"
	"github.com/liveroute/liveroute/function/internal/metrics"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// write carries out a job's plan: the record first, since it names the children.
func (s *Service) write(ctx context.Context, j *job) error {
	defer s.timeWrite(j)()
	if err := s.writeRecord(ctx, j); err != nil {
		return err
	}
	return s.writeChildren(ctx, j)
}

// writeAdmitted is write for a request's add, whose tenant must hold the route's claim and stay within its quotas.
func (s *Service) writeAdmitted(ctx context.Context, j *job, before *record.Record) error {
	defer s.timeWrite(j)()
	takeBack := func(ctx context.Context, why error) {
		// After a passing fault, an equal request may have announced a route that is not provisional.
		if j.record.Provisional || kube.IsRefusal(why) || errors.Is(why, kube.ErrMayNotLabel) {
			s.takeBack(ctx, j, before)
		}
	}
	if !before.Phase().Routed() {
		j.record.Detached = j.record.AttachesLast(j.revision)
	}
	if err := kube.Guarded(ctx, func() error { return s.writeRecord(ctx, j) }, takeBack, s.guards(j, before)...); err != nil {
		return err
	}
	if j.record.Provisional {
		// Whoever got in between has made it final, or the job finds that out before it announces.
		if err := s.save(ctx, j, j.record.Final()); err != nil && !kube.IsConflict(err) {
			return err
		}
	}
	return s.writeChildren(ctx, j)
}

// guards returns what must hold of an add besides its own record.
func (s *Service) guards(j *job, before *record.Record) []kube.Guard {
	t, r := j.req.Tenant, j.revision.Route
	label := func(ctx context.Context) error { return s.Store.LabelPods(ctx, r.Namespace, unlabelled(j.pods)) }
	if before.Phase().Routed() {
		return []kube.Guard{
			{Before: func(ctx context.Context) error { return s.checkProvisional(ctx, t, before) }},
			s.quotaGuard(j, before),
			{Before: label},
			{Before: func(ctx context.Context) error { return s.Claims.Hold(ctx, t, r) }},
		}
	}
	j.record.Provisional = len(t.Places()) > 1 || claims.Needed(s.Settings, t, r) || s.Settings.Classes[r.Class].Renderer.Clash(j.revision) != nil
	// A new route leads nowhere before it has its Service, so nothing else need wait for the labels.
	var labelling errgroup.Group
	return []kube.Guard{
		{After: func(ctx context.Context) error { // the last to run, so that a child exists only once all rules are kept
			passive, _ := record.SplitPassive(j.record.Children(j.revision))
			j.passiveWritten = s.Store.Build(ctx, passive) == nil // or else they are tried again with the others
			return labelling.Wait()
		}},
		s.quotaGuard(j, before),
		{
			Before: func(ctx context.Context) error {
				labelling.Go(func() error { return label(ctx) })
				return nil
			},
			Release: func(context.Context, error) { _ = labelling.Wait() },
		},
		// These two look for a route that was created at the same time.
		{After: func(ctx context.Context) error { return s.checkClashes(ctx, t, j.revision) }},
		{After: func(ctx context.Context) error { return s.checkOnlyCopy(ctx, t, j.record) }},
		s.Claims.Guard(t, r),
	}
}

// checkProvisional takes the second look that a record's writer has yet to take. If that write has to give way, it is taken back, and the error is a conflict.
func (s *Service) checkProvisional(ctx context.Context, t *settings.Tenant, rec *record.Record) (err error) {
	switch {
	case rec.MayLose(rec.Staged):
		before := rec.With(rec.Active, nil)
		if err = s.countAgain(ctx, t, s.growthOf(t, before, rec)); kube.IsRefusal(err) {
			_, err = s.Store.Save(ctx, before)
			return cmp.Or(err, kube.ErrConflict)
		}
	case rec.MayLose(rec.Active):
		if err = cmp.Or(s.checkOnlyCopy(ctx, t, rec), s.checkClashes(ctx, t, rec.Active), s.countAgain(ctx, t, s.growthOf(t, &record.Record{}, rec))); kube.IsRefusal(err) {
			return cmp.Or(s.Store.Erase(ctx, rec), kube.ErrConflict)
		}
	}
	return err
}

func unlabelled(pods []*kube.PodState) (refs []kube.Pod) {
	for _, pod := range pods {
		if !pod.Labelled() {
			refs = append(refs, pod.Pod)
		}
	}
	return refs
}

func (s *Service) timeWrite(j *job) (stop func()) {
	if !j.save && !j.build {
		return func() {}
	}
	return s.Metrics.Time(metrics.Write)
}

func (s *Service) writeRecord(ctx context.Context, j *job) error {
	if !j.save {
		return nil
	}
	return s.save(ctx, j, j.record)
}

func (s *Service) writeChildren(ctx context.Context, j *job) error {
	var writes errgroup.Group
	if j.revision != nil {
		writes.Go(func() error { return s.Store.Provide(ctx, j.record, j.revision) })
	}
	err := s.Store.Prune(ctx, j.record.Namespace, j.discard)
	if err == nil && j.build {
		children := j.record.Children(j.revision)
		if j.passiveWritten {
			_, children = record.SplitPassive(children)
		}
		err = s.Store.Build(ctx, children)
	}
	return cmp.Or(err, writes.Wait())
}

// save stores the next state of a job's record, by compare-and-swap.
func (s *Service) save(ctx context.Context, j *job, next *record.Record) error {
	next, err := s.Store.Save(ctx, next)
	if err == nil {
		j.record = next
	}
	return err
}

// checkOnlyCopy is a conflict if the same route was created in another of the tenant's namespaces at the same time.
// So it is if a newer event has deleted it there, which cannot leave a tombstone wherever a pattern reaches.
func (s *Service) checkOnlyCopy(ctx context.Context, t *settings.Tenant, rec *record.Record) error {
	if len(t.Places()) == 1 {
		return nil
	}
	all, err := s.Catalog.Copies(ctx, t, rec.Namespace, rec.ID)
	if err == nil && slices.ContainsFunc(all, func(other *record.Record) bool {
		deleted := other.Phase() == record.Tombstone && other.Stamp.After(rec.Stamp) && t.InScope(settings.ByPattern, rec.Namespace)
		return other.Namespace != rec.Namespace && other.Tenant == t.Name && (other.Phase().Routed() || deleted)
	}) {
		err = errSecondCopy
	}
	return err
}

var errSecondCopy = fmt.Errorf("the route is in another namespace too: %w", kube.ErrConflict)

// takeBack undoes the write of a revision that has not been ready.
// If that fails, the sweep finds the route on another's host, or in two namespaces.
func (s *Service) takeBack(ctx context.Context, j *job, before *record.Record) {
	defer s.discardOvertaken(ctx, j)
	if before.Phase() == record.Absent {
		_ = s.Store.Erase(ctx, j.record)
		return
	}
	old := j.record.With(before.Active, before.Staged)
	old.Stamp, old.Deleted, old.Retired, old.Detached, old.OnTrial = before.Stamp, before.Deleted, before.Retired, before.Detached, before.OnTrial
	_ = s.save(ctx, j, old)
}

// takeBackUnsupported restores what served before a revision that the proxy cannot serve, where that is known.
func (s *Service) takeBackUnsupported(ctx context.Context, j *job) {
	earlier := j.replaced
	if j.isStaged() {
		earlier = j.record
	} else if earlier == nil && j.record.Detached { // so nothing has served
		earlier = &record.Record{}
	}
	if earlier != nil {
		before, undoing := *earlier, *j
		before.Staged, j.req.unlisted = nil, true
		s.takeBack(ctx, &undoing, &before)
	}
}
