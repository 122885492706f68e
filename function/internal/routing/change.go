package routing

import (
	"context"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// change brings one route's record to the revision that a request wants.
type change struct {
	*Service
	req   Request
	class *class
	want  *kube.Revision
	// order is nil for a repair, which is no request: it keeps the record's
	// stamp, and gives way to any other writer.
	order *order

	existed bool // the route was there before
	wrote   bool
	// entered is set once the request has had its turn in the record. From then
	// on it may follow an equal revision, but not write over another.
	entered bool
}

// step is what a change found it has to do.
type step struct {
	record   *kube.Record // as it should be
	revision *kube.Revision
	save     bool
	build    bool
}

// apply returns the revision once it is live. For a lenient request it may
// return a report that has not passed.
func (c *change) apply(ctx context.Context, rec *kube.Record) (*kube.Revision, traefik.Report, error) {
	for attempt := 0; ; attempt++ {
		rev, report, err := c.attempt(ctx, rec)
		if !kube.Lost(err) {
			return rev, report, err
		}
		if c.order == nil {
			return nil, report, superseded()
		}
		if err := backOff(ctx, attempt); err != nil {
			return nil, report, err
		}
		if rec, err = c.load(ctx, c.want.Route); err != nil {
			return nil, report, err
		}
	}
}

// attempt gives a Lost error when the record has to be read again.
func (c *change) attempt(ctx context.Context, rec *kube.Record) (*kube.Revision, traefik.Report, error) {
	st, err := c.decide(ctx, rec)
	if err == nil && st.save {
		st.record, err = c.save(ctx, rec, st.record)
	}
	if err != nil {
		return nil, traefik.Report{}, err
	}
	c.wrote = c.wrote || st.save || st.build || st.record.Staged != nil
	if !c.entered {
		c.entered, c.existed = true, rec.Active != nil
	}
	if st.build {
		if err := c.kube.Build(ctx, st.record.Children(st.revision, c.class.Edge)); err != nil {
			return nil, traefik.Report{}, err
		}
	}
	report, err := c.settle(ctx, st.record, st.revision)
	if kube.Lost(err) && st.build {
		c.disown(ctx, st.record, st.revision)
	}
	return st.revision, report, err
}

// save writes the record. A new route needs its claim first.
func (c *change) save(ctx context.Context, old, next *kube.Record) (saved *kube.Record, err error) {
	write := func() error {
		saved, err = c.kube.Save(ctx, next, c.class.Edge)
		return err
	}
	if old.Active != nil || !c.needsClaim(c.req.Tenant, c.want.Route) {
		err = write()
	} else {
		err = c.claimed(ctx, c.req.Tenant, c.want.Route, write)
	}
	return saved, err
}

// decide compares the record with the request. It writes nothing.
func (c *change) decide(ctx context.Context, rec *kube.Record) (step, error) {
	if rec.Terminating() {
		return step{}, kube.ErrLost
	}
	late := c.order != nil && c.order.late(rec)
	if late && !c.req.Time.IsZero() {
		return step{}, superseded()
	}
	mayWrite := !late && !c.entered
	st, ok, err := c.join(ctx, rec)
	switch {
	case err != nil:
		return st, err
	case (!ok || st.save) && !mayWrite:
		return st, superseded()
	case !ok:
		if st, err = c.replace(ctx, rec); err != nil {
			return st, err
		}
	}
	if st.save || (c.req.Event && mayWrite && c.order.stamp(rec).After(rec.Stamp)) {
		next := *st.record
		if next.Tenant = c.req.Tenant.Name; c.order != nil {
			next.Stamp = c.order.stamp(rec)
		}
		st.record, st.save = &next, true
	}
	return st, nil
}

// join finds a sound revision in the record that is what the request wants.
func (c *change) join(ctx context.Context, rec *kube.Record) (step, bool, error) {
	st := step{record: rec}
	switch {
	case rec.Staged.Same(c.want):
		st.revision = rec.Staged
	case rec.Active.Same(c.want):
		if st.revision = rec.Active; rec.Staged != nil {
			st.record, st.save = rec.With(rec.Active, nil), true
		}
	default:
		return st, false, nil
	}
	if !rec.Current(c.class.Edge) {
		return st, false, nil
	}
	health, err := c.health(ctx, rec, st.revision)
	st.build = health == kube.Incomplete
	return st, health != kube.Altered, err
}

// health tells children that are yet to be written from ones that someone
// deleted. Those count as altered while a replica still serves them: written
// again under their old names, they would pass before it noticed either event.
func (c *change) health(ctx context.Context, rec *kube.Record, rev *kube.Revision) (kube.Health, error) {
	children := rec.Children(rev, c.class.Edge)
	health, err := c.kube.Inspect(ctx, children)
	if err != nil || health != kube.Incomplete {
		return health, err
	}
	router := c.kube.Router(rec, rev, c.class.Edge)
	router.Probe = nil
	if c.class.fleet.Check(ctx, c.class.fleet.Serves(router)).Confirmed == 0 {
		return kube.Incomplete, nil
	}
	// Their writer may have finished meanwhile.
	if health, err = c.kube.Inspect(ctx, children); health == kube.Incomplete {
		health = kube.Altered
	}
	return health, err
}

// replace makes a new revision. Where it needs anything that Traefik may not
// have seen, it is staged, and the old one keeps the traffic meanwhile.
func (c *change) replace(ctx context.Context, rec *kube.Record) (step, error) {
	base := rec.Active
	if base != nil {
		health, err := c.kube.Inspect(ctx, rec.Children(base, c.class.Edge))
		if err != nil {
			return step{}, err
		}
		if health != kube.Intact {
			base = nil
		}
	}
	rev, fresh := c.want.After(base)
	st := step{record: rec.With(rev, nil), revision: rev, save: true, build: fresh}
	if fresh && rec.Active != nil {
		st.record = rec.With(rec.Active, rev)
	}
	return st, nil
}

// disown removes children that this request may have written after a newer one retired them.
func (c *change) disown(ctx context.Context, rec *kube.Record, rev *kube.Revision) {
	now, err := c.kube.Load(ctx, rec.Namespace, rec.ID)
	if err != nil {
		return // the sweep will
	}
	kept := now.ChildRefs()
	var stray []kube.ChildRef
	for _, child := range rec.Children(rev, c.class.Edge) {
		if !slices.Contains(kept, child.ChildRef) {
			stray = append(stray, child.ChildRef)
		}
	}
	_ = c.kube.Prune(ctx, rec.Namespace, stray)
}

// load reads the record that a route in normal form would have.
func (c *change) load(ctx context.Context, r route.Route) (*kube.Record, error) {
	found, err := c.find(ctx, c.req.Tenant, r.Namespace, r.Identity().ID())
	switch {
	case err != nil:
		return nil, err
	case found.taken:
		return nil, kube.ClaimOf(r.Identity()).Taken(r.Path)
	case found.Namespace != r.Namespace:
		return nil, elsewhere(found.Namespace)
	case c.req.Modest && found.Active != nil && !c.req.added(found.Active):
		return nil, route.Conflict.Errorf("%s is taken by a route from %s", route.Quote(r.Identity().String()), found.Active.Origin)
	}
	return found.Record, nil
}

func elsewhere(namespace string) error {
	return route.Conflict.Errorf("this route is in namespace %s, and can be in only one; name that namespace", namespace)
}
