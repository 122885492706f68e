package routing

import (
	"cmp"
	"context"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/journal"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// Delete removes a route from every replica and from the cluster, and emits
// route.deleted. It does the same for a route that is already gone.
func (s *Service) Delete(ctx context.Context, req Request, ref route.Ref) (Outcome, error) {
	about, err := ref.Resolve(req.Tenant.Defaults())
	if err != nil {
		return Outcome{}, err
	}
	return s.delete(ctx, req, about)
}

// DeleteRoute is Delete for a caller that knows the whole route in normal form, so that
// route.deleted can describe it even if its record is gone.
func (s *Service) DeleteRoute(ctx context.Context, req Request, r route.Route) (Outcome, error) {
	about, _ := s.Catalog.Describe(ctx, &record.Revision{Route: r})
	return s.delete(ctx, req, about)
}

func (s *Service) delete(ctx context.Context, req Request, about route.Result) (out Outcome, _ error) {
	limits := singleLimits
	if req.bestEffortDelete { // the children must go even if the wait is in vain
		limits.wait = fair.Share(0.7)
	}
	err := s.carryOut(ctx, limits, nil, s.deleting(req, about, &out, true))[0]
	return out, err
}

// deleting is the change that deletes a route.
type deleting struct {
	*Service
	deleteRequest *deleteRequest
	out           *Outcome
	// alone is set unless it is one of a batch, which all share one sentinel.
	alone bool
}

// lastLookTime is for seeing that every replica has a route before it is deleted, which spares a sentinel.
const lastLookTime = 300 * time.Millisecond

func (s *Service) deleting(req Request, about route.Result, out *Outcome, alone bool) deleting {
	out.Result = about
	return deleting{s, newDeleteRequest(req, about), out, alone}
}

func (c deleting) write(ctx context.Context, budget *memoryBudget) (*job, error) {
	d := c.deleteRequest
	before, p, err := c.decideDelete(ctx, d)
	if err == nil {
		err = budget.take(before, nil)
	}
	if err != nil {
		return nil, err
	}
	j := c.newDeleteJob(d.Request, p, d.ending(d.about))
	j.stamp = d.place(d.order, before, p)
	if class := c.Settings.Classes[before.Class()]; class != nil && before.Phase().Routed() && c.alone {
		looking, cancel := context.WithTimeout(ctx, lastLookTime)
		j.held = class.IsMet(looking, probe.Holds{Record: before})
		cancel()
	}
	c.out.Existed, c.out.Action = before.Phase().Routed(), p.action(before)
	if err := c.Service.write(ctx, j); err != nil || p.onlyWithdraws {
		return nil, cmp.Or(err, d.notOwn())
	}
	if err := c.copyTombstone(ctx, *d, j); err != nil || !j.save || !d.isEvent {
		return j, err
	}
	return j, c.trimTombstones(ctx, d.Tenant)
}

func (c deleting) conclude(j *job) error {
	if c.out.Result, c.out.Event = j.result, j.event; kube.IsConflict(j.err) {
		return superseded()
	}
	return c.excuseSlowSink(&c.out.Result, j.err, j.journaled || j.record.Phase() == record.Deleting)
}

func newDeleteRequest(req Request, about route.Result) *deleteRequest {
	return &deleteRequest{Request: req, about: about, order: order{eventTime: req.EventTime, arrived: time.Now()}}
}

// decideDelete finds a route's record, and plans the delete on that.
func (s *Service) decideDelete(ctx context.Context, d *deleteRequest) (*record.Record, plan, error) {
	if err := d.Tenant.CheckPlace(d.about.Namespace, d.about.Class); err != nil {
		return nil, plan{}, err
	}
	f, err := s.Catalog.Find(ctx, d.Tenant, d.about.Namespace, d.about.ID)
	if err == nil {
		err = s.readJournal(ctx, &d.order, d.Tenant, d.about.ID)
	}
	if err != nil {
		return nil, plan{}, err
	}
	if !d.hasRead {
		d.hasRead, d.order.firstStamp = true, f.Stamp
	}
	p, err := planDelete(*d, f, s.Catalog.Current(ctx, f.Record), time.Now())
	return f.Record, p, err
}

// copyTombstone puts an event's tombstone in the tenant's other namespaces, where
// an older add could otherwise still create the route.
func (s *Service) copyTombstone(ctx context.Context, d deleteRequest, original *job) error {
	tombstone := original.record
	hasOthers := len(d.Tenant.Namespaces) > 1 || d.Tenant.Patterns != nil
	if !hasOthers || !d.isEvent || tombstone.Phase() != record.Tombstone {
		return nil
	}
	d.about = tombstone.Deleted.Last
	all, err := s.Catalog.Copies(ctx, d.Tenant, "", tombstone.ID)
	if err != nil {
		return err
	}
	return fair.Each(ctx, all, func(ctx context.Context, _ int, rec *record.Record) error {
		switch {
		case rec.Namespace == tombstone.Namespace || (rec.Exists() && rec.Tenant != d.Tenant.Name):
			return nil
		case rec.Phase().Routed():
			return kube.ErrConflict
		case rec.Stamp.After(tombstone.Stamp) || d.Tenant.InScope(settings.ByPattern, rec.Namespace):
			return nil
		}
		return s.write(ctx, s.newDeleteJob(d.Request, planMarker(d, rec, route.Result{}, time.Now()), d.about))
	})
}

// checkLeftBehind stops the deletes whose route would go on serving from an object that is out of reach.
func (s *Service) checkLeftBehind(ctx context.Context, entries *journal.Copy, deletes []*job) {
	t, only := deletes[0].req.Tenant, ""
	if len(deletes) == 1 {
		only = deletes[0].record.ID
	}
	causes := map[string]error{}
	err := s.Catalog.EachLeftBehind(ctx, t, entries, only, func(id string, left catalog.LeftBehind) { causes[id] = left.Err })
	for _, j := range deletes {
		j.err = cmp.Or(j.err, err, causes[j.record.ID])
	}
}
