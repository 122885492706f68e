package routing

import (
	"cmp"
	"context"
	"time"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/metrics"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// markerLife is how long a delete by event is remembered.
const markerLife = time.Hour

// Delete removes a route from every replica and from the cluster, and emits
// route.deleted. It does the same for a route that is already gone.
//
// A door other than the API deletes only the routes that came through it.
func (s *Service) Delete(ctx context.Context, req Request, ref route.Ref) (Outcome, error) {
	about, err := ref.Resolve(req.Tenant.Defaults())
	if err != nil {
		return Outcome{}, err
	}
	return s.delete(ctx, req, about)
}

// Retract is Delete for a door that knows the whole route, so that route.deleted
// can describe it even if its record is gone.
func (s *Service) Retract(ctx context.Context, req Request, r route.Route) (Outcome, error) {
	r, err := r.Normalize(req.Tenant.Defaults())
	if err != nil {
		return Outcome{}, err
	}
	return s.delete(ctx, req, route.Result{ID: r.Identity().ID(), Route: r})
}

func (s *Service) delete(ctx context.Context, req Request, about route.Result) (Outcome, error) {
	order, out := newOrder(req, true), Outcome{Result: about}
	for attempt := 0; ; attempt++ {
		found, err := s.findDeletable(ctx, req, about, order)
		if route.Is(err, route.NotFound) && found.Staged != nil && req.added(found.Staged) {
			// The route is another door's, but this one's unfinished change to it must not go live later.
			_, saveErr := s.kube.Save(ctx, found.With(found.Active, nil), s.edge(found.Active.Route.Class))
			err = cmp.Or(saveErr, err)
		}
		marker := found.Record
		if err == nil && !found.taken && !found.theirs {
			marker, err = s.mark(ctx, req, found.Record, about, order)
		}
		if err == nil && req.Event && marker.Deleted != nil {
			err = s.markElsewhere(ctx, req, marker, order)
		}
		if err == nil {
			out.Existed = found.Active != nil
			return s.finishDelete(ctx, req, marker, out)
		}
		if kube.Lost(err) {
			err = backOff(ctx, attempt)
		}
		if err != nil {
			return out, err
		}
	}
}

// findDeletable does all that can refuse a delete.
func (s *Service) findDeletable(ctx context.Context, req Request, about route.Result, order *order) (found, error) {
	if err := Authorize(req.Tenant, about.Namespace, about.Class); err != nil {
		return found{}, err
	}
	f, err := s.find(ctx, req.Tenant, about.Namespace, about.ID)
	switch {
	case err != nil:
	case about.Namespace != "" && f.Namespace != about.Namespace:
		err = elsewhere(f.Namespace)
	case order.late(f.Record) && (f.Active != nil || !req.Time.IsZero()):
		err = superseded()
	case f.Active != nil && req.Origin != route.OriginAPI && !req.added(f.Active):
		err = route.NotFound.Errorf("this route was not added through %s", req.Origin)
	}
	return f, err
}

// mark empties the record, which takes the router out of Traefik. The marker is
// the record itself, so that no add can slip between the two.
// order is nil for the sweep, which keeps the stamp.
func (s *Service) mark(ctx context.Context, req Request, rec *kube.Record, about route.Result, order *order) (*kube.Record, error) {
	remembered := rec.Deleted != nil && rec.Deleted.Keep && req.Time.Equal(rec.Stamp)
	if rec.Active == nil && (!req.Event || remembered) {
		return rec, nil
	}
	marker := rec.With(nil, nil)
	marker.Tenant = req.Tenant.Name
	marker.Deleted = &kube.Deletion{Last: about, Keep: req.Event, Expires: time.Now().Add(markerLife).UTC()}
	if order != nil {
		marker.Stamp = order.stamp(rec)
	}
	if rec.Active != nil {
		marker.Deleted.Last = s.result(ctx, rec.Active).Result
	} else if rec.Deleted != nil {
		marker.Deleted.Last = rec.Deleted.Last
	}
	defer s.metrics.Time(metrics.Write)()
	return s.kube.Save(ctx, marker, s.edge(marker.Deleted.Last.Class))
}

// markElsewhere copies an event's marker to the tenant's other namespaces, where
// an older add could otherwise still create the route.
func (s *Service) markElsewhere(ctx context.Context, req Request, marker *kube.Record, order *order) error {
	return kube.Each(ctx, req.Tenant.Namespaces, func(ctx context.Context, _ int, namespace string) error {
		if namespace == marker.Namespace {
			return nil
		}
		rec, err := s.kube.Load(ctx, namespace, marker.ID)
		switch {
		case err != nil || (rec.Exists() && rec.Tenant != req.Tenant.Name):
			return err
		case rec.Active != nil:
			return kube.ErrLost
		case rec.Stamp.After(marker.Stamp):
			return nil
		}
		_, err = s.mark(ctx, req, rec, marker.Deleted.Last, order)
		return err
	})
}

// finishDelete carries on from a marker, or from no record at all.
func (s *Service) finishDelete(ctx context.Context, req Request, marker *kube.Record, out Outcome) (Outcome, error) {
	if marker.Deleted != nil {
		out.Result = marker.Deleted.Last
	}
	out.Result.Namespace = cmp.Or(out.Result.Namespace, marker.Namespace)
	out.Result.Status.Origin = cmp.Or(out.Result.Status.Origin, req.Origin)

	unconfirmed := s.confirmGone(ctx, req, marker, &out.Result)
	if kube.Lost(unconfirmed) {
		return out, superseded()
	}
	if err := s.kube.Prune(ctx, marker.Namespace, marker.Retired); err != nil {
		return out, cmp.Or(unconfirmed, err)
	}
	s.release(ctx, req.Tenant, out.Result.Route)
	err := unconfirmed
	if err == nil {
		out, err = s.emit(ctx, req, events.TypeDeleted, out)
	}
	// After a fault the marker stays, so that the retry can announce the same route.
	if marker.Deleted != nil && !marker.Deleted.Keep && (err == nil || req.Lenient) {
		if err := s.kube.Erase(ctx, marker); err != nil && !kube.Lost(err) {
			return out, err
		}
	}
	if req.Lenient && unconfirmed != nil {
		return out, nil
	}
	return out, err
}

// confirmGone waits until no replica has the route, in its class or, where
// that is not known, in any of the tenant's.
func (s *Service) confirmGone(ctx context.Context, req Request, rec *kube.Record, result *route.Result) error {
	classes := req.Tenant.Classes
	switch {
	case s.classes[result.Class] != nil:
		classes = []string{result.Class}
	case result.Class != "":
		return route.NotConfirmed.Errorf("the route is removed, but class %s is no longer configured, so its Traefik cannot be asked", result.Class)
	case len(classes) == 1:
		result.Class = classes[0]
	}
	mark := traefik.Mark{Tenant: req.Tenant.Name, ID: rec.ID}
	stands := func(now *kube.Record) bool { return now.Active == nil || now.Tenant != req.Tenant.Name }
	var total route.Replicas
	for _, name := range classes {
		c := s.classes[name]
		report, err := s.await(ctx, c, c.fleet.Lacks(route.ProtocolOf(rec.ID) != route.HTTP, mark), rec, stands)
		if err != nil {
			return err
		}
		total.Confirmed, total.Total = total.Confirmed+report.Confirmed, total.Total+report.Total
	}
	result.Status.Replicas = &total
	return nil
}
