package routing

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/target"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// Add makes a route live, replacing any with the same identity, and emits route.ready.
func (s *Service) Add(ctx context.Context, req Request, in route.Route) (out Outcome, _ error) {
	err := s.carryOut(ctx, singleLimits, nil, &adding{Service: s, first: s, req: req, in: in, out: &out})[0]
	s.countAdd(req, out, err)
	return out, err
}

// countAdd counts one that has not made its route ready, even where its caller is told of no error.
func (s *Service) countAdd(req Request, out Outcome, err error) {
	switch {
	case req.unlisted || errors.Is(err, errOverBudget):
	case err != nil:
		s.Metrics.FailAdd(req.Tenant.Name, string(route.AsProblem(err).Reason))
	case out.Result.Status.State == route.Pending:
		s.Metrics.FailAdd(req.Tenant.Name, "Pending")
	}
}

// adding is the change that adds a route.
type adding struct {
	*Service
	req Request
	in  route.Route
	out *Outcome
	// first is what the first attempt reads with.
	first *Service
	// prepared is set from the first write on.
	prepared *addRequest
	// replaced is as in a job, from the attempt that wrote the revision.
	replaced *record.Record
}

// read returns the record that an attempt starts from.
func (c *adding) read(ctx context.Context) (*record.Record, error) {
	if c.prepared != nil {
		rec, err := c.findReplaceable(ctx, c.req, c.prepared.want.Route)
		if err == nil {
			err = c.readJournal(ctx, &c.prepared.order, c.req.Tenant, rec.ID)
		}
		return rec, err
	}
	a, rec, out, err := c.first.prepareAdd(ctx, c.req, c.in)
	if *c.out = out; err == nil {
		c.prepared = &a
	}
	return rec, err
}

func (c *adding) write(ctx context.Context, budget *memoryBudget) (*job, error) {
	before, err := c.read(ctx)
	if err == nil {
		err = budget.take(before, c.prepared.want)
	}
	if err != nil {
		return nil, err
	}
	p, err := c.decideAdd(ctx, *c.prepared, before)
	if err != nil {
		return nil, err
	}
	j := c.newAddJob(c.req, p)
	j.arrived, j.warning, j.pods = c.prepared.order.arrived, inputWarning(c.in), c.prepared.pods
	j.quiet, j.stamp = c.req.OnlyNews && !p.changes(), c.req.place(c.prepared.order, before, p)
	if err := c.writeAdmitted(ctx, j, before); err != nil {
		return nil, err
	}
	if !slices.Contains(before.Revisions(), p.revision) {
		c.replaced = before
	}
	if j.replaced = c.replaced; c.first != c.Service {
		j.pods = nil // a batch may have read them long before
	}
	if !c.prepared.wroteOrJoined {
		c.prepared.wroteOrJoined, c.out.Existed, c.out.Action = true, before.Phase().Routed(), p.action(before)
	}
	return j, nil
}

func (c *adding) conclude(j *job) error {
	out := c.out
	if j.described {
		out.Result, out.AddressUnknown, out.MissingEvidence, out.Event = j.result, j.addressUnknown, j.report.MissingEvidence, j.event
		out.NoEndpoints = j.pending != nil
	}
	return c.excuseSlowSink(&out.Result, j.err, j.journaled)
}

// inputWarning is the warning that a route's normal form no longer shows, or nothing.
func inputWarning(in route.Route) string {
	if !in.PathLooksLikeHost() {
		return ""
	}
	return "the path " + route.Quote(in.Path) + " seems to begin with a host, but all of it is taken as the path; a host goes in the field host"
}

// prepareAdd does all that can refuse a route before anything is written, and returns its record.
func (s *Service) prepareAdd(ctx context.Context, req Request, in route.Route) (addRequest, *record.Record, Outcome, error) {
	a := addRequest{Request: req, order: order{eventTime: req.EventTime, arrived: time.Now()}}
	r, err := in.WithImpliedIndex().Normalize(req.Tenant.Defaults())
	if err != nil {
		return a, nil, Outcome{}, err
	}
	asked := r
	r.Earlier = route.Provenance{} // which is not stored
	err = s.admitAmongTenants(ctx, req, r)
	if err == nil && strings.TrimSpace(in.Namespace) == "" {
		r.Namespace, err = target.Locate(ctx, s.Store.Client, req.Tenant, r)
	}
	out := Outcome{Result: route.Result{ID: r.Identity().ID(), Route: r}}
	if err != nil {
		return a, nil, out, err
	}

	var resolveErr error
	var wg sync.WaitGroup
	resolver := target.NewResolver(s.Store, req.forTarget(s.Settings.Classes[r.Class]), r)
	wg.Go(func() { a.want, resolveErr = resolver.Resolve(ctx) })
	rec, err := s.findReplaceable(ctx, req, r)
	if err == nil {
		err = s.readJournal(ctx, &a.order, req.Tenant, rec.ID)
	}
	wg.Wait()
	if errors.As(err, new(catalog.ElsewhereError)) && req.Tenant.Patterns != nil { // its caller may move the route, which a bad target must not
		if resolveErr == nil {
			resolveErr = resolver.CheckIntendedPods(ctx, asked, a.want, &record.Record{})
		}
		err = cmp.Or(resolveErr, err)
	}
	if err != nil {
		return a, nil, out, err
	}
	if latest := cmp.Or(rec.Staged, rec.Active); req.keepAllow && in.Allow == nil && latest != nil && latest.Route.Allow != nil {
		in.Allow = latest.Route.Allow
		return s.prepareAdd(ctx, req, in)
	}
	a.order.firstStamp = rec.Stamp
	switch {
	case a.order.overtaken(rec) || (rec.Exists() && a.order.tooLateToAdd(rec)): // a late event's target is often gone too, which matters less
		err = superseded()
	case resolveErr != nil:
		err = resolveErr
	case !rec.Phase().Routed():
		err = s.checkRivals(ctx, req.Tenant, r)
	case req.keepOriginIfUnchanged && reflect.DeepEqual(rec.Active.Route, r):
		a.want.Origin, a.want.Source = rec.Active.Origin, rec.Active.Source
	}
	if err == nil {
		a.want.Change = req.Cause.Change
		a.pods, err = resolver.Pods(a.want), resolver.CheckIntendedPods(ctx, asked, a.want, rec)
	}
	if err == nil && matching(rec, a.want) == nil {
		err = s.checkClashes(ctx, req.Tenant, a.want)
	}
	return a, rec, out, err
}

// findReplaceable reads the record of a route in normal form, and refuses one that the request may not write.
func (s *Service) findReplaceable(ctx context.Context, req Request, r route.Route) (*record.Record, error) {
	f, err := s.Catalog.Find(ctx, req.Tenant, r.Namespace, r.Identity().ID())
	switch {
	case err != nil:
		return nil, err
	case f.OthersRoute:
		return nil, record.ClaimOf(r.Identity()).Taken(r.Path)
	case f.Namespace != r.Namespace || f.AlsoIn != "":
		return nil, catalog.Elsewhere(cmp.Or(f.AlsoIn, f.Namespace))
	case req.keepOthersRoutes && slices.ContainsFunc(f.Revisions(), func(rev *record.Revision) bool { return !req.Requester().Owns(rev) }):
		return nil, route.Conflict.Errorf("%s is taken by a route from %s", route.Quote(r.Identity().String()), cmp.Or(f.Staged, f.Active).Origin)
	}
	return f.For(s.Settings.Classes[r.Class].Renderer), nil
}

// decideAdd observes a record, and plans a request's add on that.
func (s *Service) decideAdd(ctx context.Context, a addRequest, rec *record.Record) (plan, error) {
	seen, err := s.observe(ctx, rec, a.want)
	if err != nil {
		return plan{}, err
	}
	// After an unfinished change, the revision before it may never have gone live either.
	if rec.Phase() == record.Staging && !rec.Active.Same(a.want) && !a.wroteOrJoined {
		seen.activeUnserved = s.unserved(ctx, rec, rec.Active)
	}
	return planAdd(a, seen)
}

// observe reads as much of a record's children as planAdd needs for the wanted revision.
func (s *Service) observe(ctx context.Context, rec *record.Record, want *record.Revision) (seen observation, err error) {
	seen.record = rec
	if !rec.Phase().Routed() {
		return seen, nil
	}
	var match *record.Revision
	if seen.upToDate = rec.UpToDate(); seen.upToDate {
		match = matching(rec, want)
	}
	if seen.active, err = s.health(ctx, rec, rec.Active, match == rec.Active); err == nil && match != nil && match == rec.Staged {
		seen.staged, err = s.health(ctx, rec, rec.Staged, true)
	}
	return seen, err
}

// health inspects a revision's children. For one that is to be kept, it tells
// children that are yet to be written from ones that someone deleted. Those count
// as altered while a replica may still serve them: written again under their old
// names, they would pass before it noticed either event.
func (s *Service) health(ctx context.Context, rec *record.Record, rev *record.Revision, toBeKept bool) (record.Health, error) {
	children := rec.Children(rev)
	health, err := s.Store.Inspect(ctx, children)
	if err != nil || health != record.Incomplete || !toBeKept || s.unserved(ctx, rec, rev) {
		return health, err
	}
	// Their writer may have finished meanwhile.
	if health, err = s.Store.Inspect(ctx, children); health == record.Incomplete {
		health = record.Altered
	}
	return health, err
}

// unserved reports whether every replica says that it does not have a revision.
func (s *Service) unserved(ctx context.Context, rec *record.Record, rev *record.Revision) bool {
	return rec.Detached || s.Settings.Classes[rev.Route.Class].IsMet(ctx, probe.Lacks{Tenant: rec.Tenant, Record: rec, Revision: rev})
}

// CheckErrorPage returns the refusal that a request's error page would meet in a namespace, in the tenant's default class.
func (s *Service) CheckErrorPage(ctx context.Context, req Request, namespace string, page route.ErrorPage) error {
	return target.CheckErrorPage(ctx, s.Store, req.forTarget(s.Settings.Classes[req.Tenant.Defaults().Class]), namespace, page)
}
