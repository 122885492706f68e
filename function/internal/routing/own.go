package routing

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/bounded"
	"github.com/liveroute/liveroute/function/internal/classes"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// OwnRoute returns the request's own route at ref, or nil.
func (s *Service) OwnRoute(ctx context.Context, req Request, ref route.Ref) (*route.Route, error) {
	rec, err := s.ownRecord(ctx, req, ref)
	if rec == nil {
		return nil, err
	}
	return &rec.Active.Route, nil
}

// OwnRouteWithPods is OwnRoute, but also nil if one of the route's pods has lost its address.
func (s *Service) OwnRouteWithPods(ctx context.Context, req Request, ref route.Ref) (*route.Route, error) {
	rec, err := s.ownRecord(ctx, req, ref)
	if rec == nil {
		return nil, err
	}
	fault, err := s.findPodFault(ctx, rec.Active, func(b kube.Backend, pod *kube.PodState) error {
		if !b.Pod.Runs(pod) || !pod.Holds(b.Address()) {
			return errors.New("its target may be another pod's by now")
		}
		return nil
	})
	if fault != nil || err != nil {
		return nil, err
	}
	return &rec.Active.Route, nil
}

func (s *Service) ownRecord(ctx context.Context, req Request, ref route.Ref) (*kube.Record, error) {
	about, err := ref.Resolve(req.defaults())
	if err != nil {
		return nil, err
	}
	// The default namespace is the likely one, and cheaper to read than all that a pattern reaches.
	if req.Tenant.Patterns != nil {
		if rec, err := s.Kube.Load(ctx, req.defaults().Namespace, about.ID); err == nil && rec.Tenant == req.Tenant.Name && rec.Phase().Routed() && req.owns(rec.Active) {
			return rec, nil
		}
	}
	f, err := s.find(ctx, req.Tenant, "", about.ID)
	if err != nil || !f.Phase().Routed() || !req.owns(f.Active) {
		return nil, err
	}
	return f.Record, nil
}

// OwnRoutes returns the request's own routes in a namespace, and those whose delete is unfinished.
func (s *Service) OwnRoutes(ctx context.Context, req Request, namespace string) ([]route.Route, error) {
	records, _, err := s.Kube.Records(ctx, namespace, kube.Selection{Tenant: req.Tenant.Name, Origin: req.Origin, Source: req.Source, Whole: true})
	var routes []route.Route
	for _, rec := range records {
		if rec.Phase().Routed() {
			routes = append(routes, rec.Active.Route)
		} else if rec.Phase() == kube.Deleting {
			routes = append(routes, rec.Deleted.Last.Route)
		}
	}
	return routes, err
}

// Listed is a route with its activity.
type Listed struct {
	route.Route
	// LastActivity and IdleSince are as activity.Times gives them.
	LastActivity, IdleSince time.Time
}

// OwnRouteWithActivity is OwnRoute for a caller that shows the route.
func (s *Service) OwnRouteWithActivity(ctx context.Context, req Request, ref route.Ref) (*Listed, error) {
	rec, err := s.ownRecord(ctx, req, ref)
	if rec == nil {
		return nil, err
	}
	return &Listed{Route: rec.Active.Route, LastActivity: s.lastActivity(ctx, req.Tenant, rec)}, nil
}

// IntactRoutes shows, in the order of their sources, the routes of the request's origin in the tenant's
// default class and wherever Locate may have put them, but for those that need writing again.
func (s *Service) IntactRoutes(ctx context.Context, req Request, show func(source string, r Listed) error) error {
	done, err := bounded.Turn(ctx, "listing for "+string(req.Origin))
	if err != nil {
		return err
	}
	defer done()
	t, class := req.Tenant, s.Classes.Get(req.defaults().Class)
	sample, scopes := s.Activity.Begin(ctx, t), t.Namespaces[:1]
	if t.Patterns != nil {
		scopes = settings.Scopes(t)
	}
	own := func(rec *kube.Record) bool {
		return rec.Phase() == kube.Active && rec.Active.Origin == req.Origin && rec.Active.Route.Class == class.Name
	}
	table, release := s.tableWithData()
	defer release()
	var intact []*kube.Record
	for _, scope := range scopes {
		table.Records = nil
		_, err := s.eachRecordIn(ctx, t, scope, kube.Selection{Tenant: t.Name, Whole: true}, func(rec *kube.Record) {
			if own(rec) && class.UpToDate(rec) {
				table.Add(rec)
			}
		})
		if err != nil {
			return err
		}
		whole, err := s.withAllChildren(ctx, class, scope, table.Records)
		if err != nil {
			return err
		}
		intact = append(intact, whole...)
	}
	slices.SortFunc(intact, func(a, b *kube.Record) int { return cmp.Compare(a.Active.Source, b.Active.Source) })
	times := sample.Note(ctx, intact)
	return s.inOrder(ctx, intact, true, func(rec *kube.Record) error {
		if !own(rec) {
			return nil
		}
		return show(rec.Active.Source, Listed{rec.Active.Route, times.Last(rec), times.IdleSince(rec)})
	})
}

// withAllChildren returns those of a scope's routes whose children are as they were written. It
// holds no child in memory, since they are larger than the records, and may be other tenants'.
func (s *Service) withAllChildren(ctx context.Context, class *classes.Class, scope string, routes []*kube.Record) ([]*kube.Record, error) {
	if len(routes) == 0 {
		return nil, nil
	}
	byPlace, found := map[[2]string]*kube.Record{}, map[*kube.Record]int{}
	for _, rec := range routes {
		byPlace[[2]string{rec.Namespace, rec.ID}] = rec
	}
	err := s.Kube.EachChild(ctx, scope, func(id string, have kube.Child) {
		rec := byPlace[[2]string{have.Object.GetNamespace(), id}]
		if rec == nil {
			return
		}
		for _, want := range class.Children(rec, rec.Active) {
			if want.ChildRef == have.ChildRef && (kube.Inventory{id: {have}}).Holds(id, []kube.Child{want}) {
				found[rec]++
			}
		}
	})
	return slices.DeleteFunc(routes, func(rec *kube.Record) bool { return found[rec] != len(class.Children(rec, rec.Active)) }), err
}
