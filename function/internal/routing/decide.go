package routing

import (
	"context"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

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
// deleted. Those count as altered while a replica may still serve them: written
// again under their old names, they would pass before it noticed either event.
func (c *change) health(ctx context.Context, rec *kube.Record, rev *kube.Revision) (kube.Health, error) {
	children := rec.Children(rev, c.class.Edge)
	health, err := c.kube.Inspect(ctx, children)
	if err != nil || health != kube.Incomplete {
		return health, err
	}
	mark := rec.Mark()
	mark.Revision = rev.ID
	if c.class.fleet.Check(ctx, c.class.fleet.LacksRevision(rev.Route.Protocol != route.HTTP, mark)).Passed() {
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
