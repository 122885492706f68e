package routing

import (
	"context"
	"encoding/json"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// PreviewAdd returns what Add would write, or its refusal. It writes and emits nothing.
func (s *Service) PreviewAdd(ctx context.Context, req Request, in route.Route) (route.Preview, error) {
	a, rec, _, err := s.prepareAdd(ctx, req, in)
	if err == nil {
		err = s.Claims.Check(ctx, req.Tenant, a.want.Route)
	}
	if err != nil {
		return route.Preview{}, err
	}
	p, err := s.decideAdd(ctx, a, rec)
	if err != nil {
		return route.Preview{}, err
	}
	action := "replace"
	if !rec.Phase().Routed() {
		action = "create"
	} else if !p.changes() {
		action = "none"
	}
	after := p.record.With(p.revision, nil)
	after.Retired = nil
	return s.preview(ctx, action, after)
}

// PreviewDelete returns what Delete would remove, or its refusal.
func (s *Service) PreviewDelete(ctx context.Context, req Request, ref route.Ref) (route.Preview, error) {
	about, err := ref.Resolve(req.defaults())
	if err != nil {
		return route.Preview{}, err
	}
	rec, _, err := s.decideDelete(ctx, newDeletion(req, about))
	if err != nil {
		return route.Preview{}, err
	}
	if !rec.Phase().Routed() {
		about.Namespace, about.Status.Origin = rec.Namespace, req.Origin
		return route.Preview{Action: "none", Route: about, Objects: []json.RawMessage{}}, nil
	}
	return s.preview(ctx, "delete", rec)
}

func (s *Service) preview(ctx context.Context, action string, rec *kube.Record) (route.Preview, error) {
	renderer := s.Classes.Renderer(rec.Active.Route.Class)
	object, err := renderer.Object(rec)
	if err != nil {
		return route.Preview{}, err
	}
	objects, err := kube.Manifests(object, renderer.Children(rec, rec.Active))
	return route.Preview{Action: action, Route: s.current(ctx, rec), Objects: objects}, err
}
