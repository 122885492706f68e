package routing

import (
	"cmp"
	"context"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// found is a tenant's view of a route's record.
type found struct {
	*kube.Record
	// taken is set where another tenant has the route in the same namespace. Record is then empty.
	taken bool
	// theirs is set where Record stands for another tenant's marker, which only an add may write over.
	theirs bool
}

// find returns the record that holds a tenant's route, in whichever of its
// namespaces that is. Without one it returns what stands in the given
// namespace, with the newest stamp of them all; or, given none, the newest marker.
func (s *Service) find(ctx context.Context, t *settings.Tenant, namespace, id string) (found, error) {
	all := make([]found, len(t.Namespaces))
	err := kube.Each(ctx, t.Namespaces, func(ctx context.Context, i int, namespace string) error {
		rec, err := s.kube.Load(ctx, namespace, id)
		switch {
		case err != nil:
			return err
		case !rec.Exists() || rec.Tenant == t.Name:
			all[i].Record = rec
		case rec.Active == nil: // another tenant's marker says nothing to this one
			all[i] = found{Record: rec.Forget(), theirs: true}
		default:
			all[i] = found{Record: &kube.Record{Namespace: namespace, ID: id}, taken: true}
		}
		return nil
	})
	if err != nil {
		return found{}, err
	}
	home := all[max(slices.Index(t.Namespaces, namespace), 0)]
	for _, f := range append([]found{home}, all...) {
		if f.Active != nil {
			return f, nil
		}
		newer := f.Stamp.After(home.Stamp)
		if namespace == "" && (newer || (f.Stamp.Equal(home.Stamp) && len(f.Retired) > 0)) {
			home = f
		} else if newer {
			home.Stamp = f.Stamp
		}
	}
	return home, nil
}

// Get returns a tenant's route, with its state as Traefik gives it now.
func (s *Service) Get(ctx context.Context, t *settings.Tenant, id string) (route.Result, error) {
	notFound := route.NotFound.Errorf("no route has the id %s", route.Quote(id))
	if !route.ValidID(id) {
		return route.Result{}, notFound
	}
	rec, err := s.find(ctx, t, "", id)
	if err != nil {
		return route.Result{}, err
	}
	if rec.Active == nil {
		return route.Result{}, notFound
	}
	result := s.result(ctx, rec.Active)
	c := s.classes[result.Class]
	if c == nil {
		result.Status.State, result.Status.Detail = route.Pending, "its class is no longer configured"
		return result.Result, nil
	}
	return result.checked(c.fleet.Check(ctx, c.fleet.Serves(s.kube.Router(rec.Record, rec.Active, c.Edge)))), nil
}

// List returns the routes of a tenant that filter selects, without asking Traefik.
func (s *Service) List(ctx context.Context, t *settings.Tenant, filter route.Ref) (route.Listing, error) {
	listing := route.Listing{Routes: []route.Result{}}
	selects, err := filter.Filter()
	if err = cmp.Or(err, Authorize(t, filter.Namespace, filter.Class)); err != nil {
		return listing, err
	}
	for _, namespace := range t.Namespaces {
		if filter.Namespace != "" && namespace != filter.Namespace {
			continue
		}
		records, unreadable, err := s.kube.Records(ctx, namespace, kube.Selection{Tenant: t.Name})
		if err != nil {
			return listing, err
		}
		for _, rec := range records {
			if rec.Active != nil && selects(rec.Active.Route) {
				listing.Routes = append(listing.Routes, s.result(ctx, rec.Active).Result)
			}
		}
		for _, u := range unreadable {
			listing.Warnings = append(listing.Warnings, u.Err.Error())
		}
	}
	slices.SortFunc(listing.Routes, func(a, b route.Result) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Port, b.Port))
	})
	return listing, nil
}

// records returns the selected records of several namespaces.
func (s *Service) records(ctx context.Context, namespaces []string, selection kube.Selection) ([]*kube.Record, error) {
	lists := make([][]*kube.Record, len(namespaces))
	err := kube.Each(ctx, namespaces, func(ctx context.Context, i int, namespace string) (err error) {
		lists[i], _, err = s.kube.Records(ctx, namespace, selection)
		return err
	})
	return slices.Concat(lists...), err
}
