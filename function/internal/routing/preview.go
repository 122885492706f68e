package routing

import (
	"context"
	"encoding/json"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// PreviewAdd returns what Add would write, or its refusal. It writes and emits nothing.
func (s *Service) PreviewAdd(ctx context.Context, req Request, in route.Route) (route.Preview, error) {
	c, rec, _, err := s.prepare(ctx, req, in)
	if err == nil && rec.Active == nil {
		err = s.mayClaim(ctx, req.Tenant, c.want.Route)
	}
	if err != nil {
		return route.Preview{}, err
	}
	st, err := c.decide(ctx, rec)
	if err != nil {
		return route.Preview{}, err
	}
	action := "replace"
	if rec.Active == nil {
		action = "create"
	} else if !st.writes() {
		action = "none"
	}
	after := st.record.With(st.revision, nil)
	after.Retired = nil
	return s.preview(ctx, action, after)
}

// PreviewDelete returns what Delete would remove, or its refusal.
func (s *Service) PreviewDelete(ctx context.Context, req Request, ref route.Ref) (route.Preview, error) {
	about, err := ref.Resolve(req.Tenant.Defaults())
	if err != nil {
		return route.Preview{}, err
	}
	found, err := s.findDeletable(ctx, req, about, newOrder(req, true))
	if err != nil {
		return route.Preview{}, err
	}
	if found.Active == nil {
		about.Namespace, about.Status.Origin = found.Namespace, req.Origin
		return route.Preview{Action: "none", Route: about, Objects: []json.RawMessage{}}, nil
	}
	return s.preview(ctx, "delete", found.Record)
}

func (s *Service) preview(ctx context.Context, action string, rec *kube.Record) (route.Preview, error) {
	objects, err := rec.Manifests(s.edge(rec.Active.Route.Class))
	return route.Preview{Action: action, Route: s.result(ctx, rec.Active).Result, Objects: objects}, err
}
