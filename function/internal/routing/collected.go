package routing

import (
	"context"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// Collected emits route.deleted for a record that something other than
// liveroute deleted, usually the garbage collector. last is the record as it
// was, or else only its name. Nothing is said of a route that is there again.
func (s *Service) Collected(ctx context.Context, req Request, last *kube.Record) error {
	if last.Deleted != nil || (last.Active != nil && last.Tenant != req.Tenant.Name) {
		return nil // a marker's route was announced when it was marked
	}
	result := route.Result{ID: last.ID, Route: route.Route{Namespace: last.Namespace}, Status: route.Status{Origin: route.OriginAPI}}
	if last.Active != nil {
		result = s.result(ctx, last.Active).Result
	}
	now, err := s.find(ctx, req.Tenant, last.Namespace, last.ID)
	if err != nil || now.Active != nil {
		return err
	}
	if err = s.confirmGone(ctx, req, now.Record, &result); err == nil {
		s.release(ctx, req.Tenant, result.Route)
		_, err = s.emit(ctx, req, events.TypeDeleted, Outcome{Result: result})
	}
	if yielded(err) {
		return nil
	}
	return err
}
