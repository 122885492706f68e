package routing

import (
	"cmp"
	"context"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/metrics"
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

// writes reports whether the step changes anything, the switch to a staged revision included.
func (st step) writes() bool { return st.save || st.build || st.record.Staged != nil }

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
	if err == nil && (st.save || st.build) {
		st.record, err = c.write(ctx, rec, st)
	}
	if err != nil {
		return nil, traefik.Report{}, err
	}
	if c.wrote = c.wrote || st.writes(); !c.entered {
		c.entered, c.existed = true, rec.Active != nil
	}
	report, err := c.settle(ctx, st.record, st.revision)
	if kube.Lost(err) && st.build {
		c.disown(ctx, st.record, st.revision)
	}
	return st.revision, report, err
}

// write writes the record, and then its children. A new route needs its claim first.
func (c *change) write(ctx context.Context, old *kube.Record, st step) (rec *kube.Record, err error) {
	defer c.metrics.Time(metrics.Write)()
	save := func() error {
		rec, err = c.kube.Save(ctx, st.record, c.class.Edge)
		return err
	}
	switch {
	case !st.save:
		rec = st.record
	case old.Active == nil && c.needsClaim(c.req.Tenant, c.want.Route):
		err = c.claimed(ctx, c.req.Tenant, c.want.Route, save)
	default:
		err = save()
	}
	if err == nil && st.build {
		err = c.kube.Build(ctx, rec.Children(st.revision, c.class.Edge))
	}
	return rec, err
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
	case c.req.Modest && slices.ContainsFunc(found.Revisions(), func(rev *kube.Revision) bool { return !c.req.added(rev) }):
		return nil, route.Conflict.Errorf("%s is taken by a route from %s", route.Quote(r.Identity().String()), cmp.Or(found.Staged, found.Active).Origin)
	}
	return found.Record, nil
}

func elsewhere(namespace string) error {
	return route.Conflict.Errorf("this route is in namespace %s, and can be in only one; name that namespace", namespace)
}
