package routing

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// survey is a namespace as a sweep read it.
type survey struct {
	*Service
	namespace  string
	tenants    map[string]*settings.Tenant // those to sweep
	everyone   bool                        // whether that is all of them
	checked    int
	cause      events.Cause
	children   kube.Inventory
	records    []*kube.Record
	unreadable []kube.Unreadable
	routes     map[string][]*kube.Record // the records that are no markers, by tenant
	pods       map[types.UID]*kube.PodState
	services   []*corev1.Service
	dialects   map[string]traefik.Dialect // by class
}

// survey reads in an order that matters. A child that a later record does not
// name is a stray, and a pod that a later listing lacks is gone.
func (s *Service) survey(ctx context.Context, namespace string, tenants []*settings.Tenant, cause events.Cause) (_ *survey, err error) {
	v := &survey{Service: s, namespace: namespace, cause: cause, routes: map[string][]*kube.Record{}, dialects: map[string]traefik.Dialect{}}
	v.tenants, v.everyone = map[string]*settings.Tenant{}, len(tenants) == len(s.settings.Tenants)
	for _, t := range tenants {
		if slices.Contains(t.Namespaces, namespace) {
			v.tenants[t.Name] = t
		}
	}
	if v.children, err = s.kube.Inventory(ctx, namespace); err != nil {
		return nil, err
	}
	if v.records, v.unreadable, err = s.kube.Records(ctx, namespace, kube.Selection{Whole: true}); err != nil {
		return nil, err
	}
	for _, rec := range v.records {
		if rec.Active != nil && v.tenants[rec.Tenant] != nil {
			v.routes[rec.Tenant] = append(v.routes[rec.Tenant], rec)
			v.checked++
		}
	}
	if v.pods, err = s.kube.Pods(ctx, namespace); err != nil {
		return nil, err
	}
	v.services, err = s.kube.ForeignServices(ctx, namespace)
	return v, err
}

func (v *survey) chores(ctx context.Context, catchUp CatchUp) []Chore {
	var chores []Chore
	byID := map[string]*kube.Record{}
	for _, rec := range v.records {
		byID[rec.ID] = rec
		t := v.settings.Tenants[rec.Tenant]
		if gone := t == nil || !slices.Contains(t.Namespaces, v.namespace); gone && v.everyone {
			chores = append(chores, warning(rec.Name(), errors.New("its tenant is no longer configured for this namespace, so it is left alone")))
		} else if v.tenants[rec.Tenant] == nil {
			delete(v.children, rec.ID)
		} else if chore := v.choreFor(ctx, Request{Tenant: t, Origin: route.OriginAPI, Cause: v.cause}, rec); chore.Do != nil {
			chore.Subject = rec.Name()
			chores = append(chores, chore)
		}
	}
	for _, u := range v.unreadable {
		if delete(v.children, u.ID); v.tenants[u.Tenant] != nil {
			chores = append(chores, warning("a record", u.Err))
		}
	}
	for id := range v.children {
		if strays := v.children.Strays(id, byID[id]); len(strays) > 0 {
			chores = append(chores, v.pruneChore(id, strays))
		}
	}
	for _, t := range v.tenants {
		more, err := catchUp(ctx, Request{Tenant: t, Cause: v.cause}, v.namespace, v.routes[t.Name])
		if chores = append(chores, more...); err != nil {
			chores = append(chores, warning("namespace "+v.namespace, err))
		}
	}
	return chores
}

func (v *survey) pruneChore(id string, strays []kube.ChildRef) Chore {
	return Chore{Subject: id, Do: func(ctx context.Context, done *route.SweepReport) error {
		err := v.kube.Prune(ctx, v.namespace, strays)
		if err == nil {
			done.Orphans = len(strays)
		}
		return err
	}}
}

// choreFor returns what a record needs. For a healthy one, Do is nil.
func (v *survey) choreFor(ctx context.Context, req Request, rec *kube.Record) Chore {
	switch {
	case rec.Terminating():
		return Chore{}
	case rec.Active == nil && time.Now().After(rec.Deleted.Expires):
		return Chore{Do: func(ctx context.Context, done *route.SweepReport) error { return v.expire(ctx, rec, done) }}
	case rec.Active == nil && rec.Deleted.Keep:
		return Chore{}
	}
	var active, want *kube.Revision
	if rec.Active != nil {
		active = v.living(rec.Active)
	}
	if want = active; rec.Staged != nil {
		want = cmp.Or(v.living(rec.Staged), active)
	}
	if want == nil { // all it pointed at is gone, or its delete was cut short
		return Chore{Urgent: true, Do: func(ctx context.Context, done *route.SweepReport) error { return v.remove(ctx, req, rec, done) }}
	}
	c := v.classes[want.Route.Class]
	if c == nil {
		return warning("", errors.New("its class is no longer configured, so it is left alone"))
	}
	want = v.inTodaysDialect(ctx, c, want)
	if want == rec.Active && rec.Staged == nil && len(rec.Retired) == 0 && rec.Current(c.Edge) && v.children.Intact(rec, c.Edge) {
		return Chore{}
	}
	// Only a working route is worth keeping until its successor's Service has endpoints.
	req.Lenient = rec.Staged == nil || active != rec.Active
	repair := &change{Service: v.Service, req: req, class: c, want: want}
	chore := Chore{Urgent: active != rec.Active, Do: func(ctx context.Context, done *route.SweepReport) error { return repair.repair(ctx, rec, done) }}
	if chore.Urgent && rec.Staged != nil {
		// A change that cannot be confirmed must not keep traffic on a dead pod's address.
		return chore.orElse(v.choreFor(ctx, req, rec.With(rec.Active, nil)))
	}
	return chore
}

// living returns a revision without the backends whose address may be another
// pod's by now: itself if there are none, and nil if it has no others.
func (v *survey) living(rev *kube.Revision) *kube.Revision {
	gone := func(b kube.Backend) bool {
		if b.ClusterIP {
			return !slices.ContainsFunc(v.services, func(s *corev1.Service) bool { return s.Name == b.Service })
		}
		return b.Pod != nil && !v.pods[b.Pod.UID].Holds(b.IP)
	}
	pageGone := rev.ErrorPage != nil && gone(*rev.ErrorPage)
	if !pageGone && !slices.ContainsFunc(rev.Backends, gone) {
		return rev
	}
	next := *rev
	if pageGone {
		next.ErrorPage, next.Route.ErrorPage = nil, nil
	}
	if next.Backends = slices.DeleteFunc(slices.Clone(rev.Backends), gone); len(next.Backends) == 0 {
		return nil
	}
	// The backends are the destinations that have a weight, in order.
	backends := rev.Backends
	next.Route.Destinations = nil
	for _, d := range rev.Route.Destinations {
		if d.Share() == 0 || !gone(backends[0]) {
			next.Route.Destinations = append(next.Route.Destinations, d)
		}
		if d.Share() > 0 {
			backends = backends[1:]
		}
	}
	return &next
}

// inTodaysDialect returns the revision itself unless Traefik now reads its path otherwise.
func (v *survey) inTodaysDialect(ctx context.Context, c *class, rev *kube.Revision) *kube.Revision {
	if rev.Dialect == traefik.Plain {
		return rev
	}
	dialect, asked := v.dialects[c.Name]
	if !asked {
		dialect, _ = c.fleet.Dialect(ctx, "/+") // without an answer, rules stay as they are
		v.dialects[c.Name] = dialect
	}
	if dialect == traefik.Plain || dialect == rev.Dialect {
		return rev
	}
	next := *rev
	if next.Dialect, _ = c.fleet.Dialect(ctx, rev.Route.Path); next.Dialect == traefik.Plain {
		return rev
	}
	return &next
}
