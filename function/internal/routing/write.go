package routing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/metrics"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/lanes"
	"github.com/liveroute/liveroute/kube"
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
func (s *Service) writeAdmitted(ctx context.Context, j *job, before *kube.Record) error {
	growth, err := s.admitGrowth(ctx, &s.ledger, j.req, before, j.plan)
	if err != nil {
		return err
	}
	defer s.ledger.strike(growth)
	if growth != nil && !j.save { // by this write, the revision's first writer can no longer take it back
		joined := *j.record
		joined.Unannounced, j.record, j.save = true, &joined, true
	}
	defer s.timeWrite(j)()
	// This comes first, so that an add which may not label its pod leaves nothing behind.
	if err := s.Kube.LabelPods(ctx, j.record.Namespace, j.unlabelled); err != nil {
		return err
	}
	if before.Phase().Routed() {
		err = s.replaceRecord(ctx, j)
	} else {
		err = s.createRecord(ctx, j, before)
	}
	if err == nil {
		err = s.recount(ctx, j.req.Tenant, growth)
	}
	if errors.Is(err, errQuotaRace) {
		s.takeBack(ctx, j, before)
	}
	if err != nil {
		return err
	}
	return s.writeChildren(ctx, j)
}

func (s *Service) replaceRecord(ctx context.Context, j *job) error {
	if err := s.Claims.Hold(ctx, j.req.Tenant, j.revision.Route); err != nil {
		return err
	}
	return s.writeRecord(ctx, j)
}

func (s *Service) createRecord(ctx context.Context, j *job, before *kube.Record) error {
	t, created := j.req.Tenant, false
	err := s.Claims.WhileHolding(ctx, t, j.revision.Route, func() error {
		err := s.writeRecord(ctx, j)
		created = err == nil
		return err
	})
	if err == nil {
		err = s.checkOnlyCopy(ctx, t, j.record)
	}
	if err == nil { // with a route that was created at the same time
		err = s.checkClashes(ctx, t, j.revision)
	}
	// After a passing fault an equal request may have joined in, and announced the route.
	if created && err != nil && (kube.Lost(err) || route.AsProblem(err).Lasting()) {
		s.takeBack(ctx, j, before)
	}
	return err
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
	if err := s.Kube.Prune(ctx, j.record.Namespace, j.discard); err != nil || !j.build {
		return err
	}
	return s.Kube.Build(ctx, j.renderer.Children(j.record, j.revision))
}

// save stores the next state of a job's record, by compare-and-swap.
func (s *Service) save(ctx context.Context, j *job, next *kube.Record) error {
	object, err := j.renderer.Object(next)
	if err == nil {
		next, err = s.Kube.Put(ctx, next, object)
	}
	if err == nil {
		j.record = next
	}
	return err
}

// checkOnlyCopy is Lost if the same route was created in another of the tenant's namespaces at the same time.
// So it is if a newer event has deleted it there, which cannot leave a tombstone wherever a pattern reaches.
func (s *Service) checkOnlyCopy(ctx context.Context, t *settings.Tenant, rec *kube.Record) error {
	if len(t.Places()) == 1 {
		return nil
	}
	all, err := s.copies(ctx, t, rec.Namespace, rec.ID)
	if err == nil && slices.ContainsFunc(all, func(other *kube.Record) bool {
		deleted := other.Phase() == kube.Tombstone && other.Stamp.After(rec.Stamp) && t.InScope(settings.ByPattern, rec.Namespace)
		return other.Namespace != rec.Namespace && other.Tenant == t.Name && (other.Phase().Routed() || deleted)
	}) {
		err = errSecondCopy
	}
	return err
}

var errSecondCopy = fmt.Errorf("the route is in another namespace too: %w", kube.ErrLost)

// takeBack undoes the write of a revision that has no children yet, even if its caller has hung up.
// If that fails, the sweep finds the route on another's host, or in two namespaces.
func (s *Service) takeBack(ctx context.Context, j *job, before *kube.Record) {
	ctx, cancel := context.WithTimeout(lanes.Outside(context.WithoutCancel(ctx)), time.Second)
	defer cancel()
	if before.Phase() == kube.Absent {
		_ = s.Kube.Erase(ctx, j.record)
		return
	}
	old := j.record.With(before.Active, before.Staged)
	old.Stamp, old.Deleted, old.Retired, old.Unannounced = before.Stamp, before.Deleted, before.Retired, before.Unannounced
	_ = s.save(ctx, j, old)
}
