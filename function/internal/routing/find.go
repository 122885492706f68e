package routing

import (
	"context"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// found is a tenant's view of a route's record. What is another tenant's looks absent.
type found struct {
	*kube.Record
	// othersRoute is set where another tenant has the route in the same namespace.
	othersRoute bool
	// othersMarker is set where another tenant's marker stands there, which only an add may write over.
	othersMarker bool
	// alsoIn names a second namespace of the tenant's that has the route, which only a race can bring about.
	alsoIn string
}

// find reads a route's record in each of a tenant's namespaces, and picks one.
func (s *Service) find(ctx context.Context, t *settings.Tenant, namespace, id string) (found, error) {
	all := make([]*kube.Record, len(t.Namespaces))
	err := kube.Each(ctx, t.Namespaces, func(ctx context.Context, i int, namespace string) (err error) {
		all[i], err = s.Kube.Load(ctx, namespace, id)
		return err
	})
	if err != nil {
		return found{}, err
	}
	return pick(all, t.Name, namespace), nil
}

// pick returns the record that holds a tenant's route. Without one it returns
// what stands in the given namespace, with the newest stamp of them all; or,
// given no namespace, the newest marker.
func pick(records []*kube.Record, tenant, namespace string) found {
	var all, routed []found
	for _, rec := range records {
		if f := asSeenBy(tenant, rec); rec.Namespace == namespace {
			all = slices.Insert(all, 0, f)
		} else {
			all = append(all, f)
		}
	}
	best := all[0]
	for _, f := range all {
		newer := f.Stamp.After(best.Stamp)
		switch {
		case f.Phase().Routed():
			routed = append(routed, f)
		case namespace == "" && (newer || (f.Stamp.Equal(best.Stamp) && len(f.Retired) > 0)):
			best = f
		case newer && !best.Phase().Routed():
			best.Stamp = f.Stamp
		}
	}
	if len(routed) > 1 {
		routed[0].alsoIn = routed[1].Namespace
	}
	return append(routed, best)[0]
}

func asSeenBy(tenant string, rec *kube.Record) found {
	switch {
	case rec.Phase() == kube.Absent || rec.Tenant == tenant:
		return found{Record: rec}
	case rec.Phase().Routed():
		return found{Record: &kube.Record{Namespace: rec.Namespace, ID: rec.ID}, othersRoute: true}
	default:
		return found{Record: rec.Forget(), othersMarker: true}
	}
}

func elsewhere(namespace string) error {
	return route.Conflict.Errorf("this route is in namespace %s, and can be in only one; name that namespace", namespace)
}

// records returns the selected records of several namespaces.
func (s *Service) records(ctx context.Context, namespaces []string, selection kube.Selection) ([]*kube.Record, error) {
	lists := make([][]*kube.Record, len(namespaces))
	err := kube.Each(ctx, namespaces, func(ctx context.Context, i int, namespace string) (err error) {
		lists[i], _, err = s.Kube.Records(ctx, namespace, selection)
		return err
	})
	return slices.Concat(lists...), err
}
