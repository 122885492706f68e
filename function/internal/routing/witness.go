package routing

import (
	"context"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// Witness emits route.ready for a route that someone else wrote, once every
// replica of the tenant's default class serves it. r describes it in the event.
// Nothing is written.
func (s *Service) Witness(ctx context.Context, req Request, r route.Route, foreign *kube.Foreign) error {
	r.Host, r.Path = foreign.Host, foreign.Path
	defaults := req.Tenant.Defaults()
	defaults.Host = ""
	r, err := r.Normalize(defaults)
	if err != nil {
		return err
	}
	c := s.classes[r.Class]
	report, err := s.await(ctx, c, c.fleet.Serves(foreign.Router), nil, nil)
	if err != nil {
		return err
	}
	// As for a record: the object must still stand once all replicas have it.
	now, err := s.kube.Foreign(ctx, foreign.Router.TCP, r.Namespace, foreign.Router.Name)
	if err != nil {
		return err
	}
	if now == nil || now.Revision != foreign.Revision {
		return superseded()
	}
	rev := &kube.Revision{ID: foreign.Revision, Route: r, Origin: req.Origin}
	_, err = s.emit(ctx, req, events.TypeReady, Outcome{Result: s.result(ctx, rev).checked(report)})
	return err
}

// AwaitGone waits until no replica of the tenant's default class has a router
// from an object that someone else wrote.
func (s *Service) AwaitGone(ctx context.Context, req Request, tcp bool, namespace, name string) error {
	c := s.classes[req.Tenant.Defaults().Class]
	_, err := s.await(ctx, c, c.fleet.LacksObject(tcp, namespace, name), nil, nil)
	return err
}
