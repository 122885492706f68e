package routing

import (
	"context"
	"encoding/json"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/record"
)

// preview is a route.Preview whose objects are not yet rendered.
type preview struct {
	action string
	result route.Result
	record *record.Record // nil where there are no objects
}

// PreviewAdd returns what Add would write, or its refusal. It writes and emits nothing.
func (s *Service) PreviewAdd(ctx context.Context, req Request, in route.Route) (route.Preview, error) {
	return s.withObjects(s.previewAdd(ctx, req, in, new(ledger), nil))
}

// PreviewDelete returns what Delete would remove, or its refusal.
func (s *Service) PreviewDelete(ctx context.Context, req Request, ref route.Ref) (route.Preview, error) {
	return s.withObjects(s.previewDelete(ctx, req, ref))
}

func (s *Service) previewAdd(ctx context.Context, req Request, in route.Route, wouldAdd *ledger, budget *memoryBudget) (preview, error) {
	if budget.full() {
		return preview{}, errOverBudget
	}
	a, rec, _, err := s.prepareAdd(ctx, req, in)
	if err == nil {
		err = budget.take(rec, a.want)
	}
	if err == nil {
		err = s.Claims.Check(ctx, req.Tenant, a.want.Route)
	}
	if err != nil {
		return preview{}, err
	}
	p, err := s.decideAdd(ctx, a, rec)
	if err == nil {
		_, err = s.admitGrowth(ctx, wouldAdd, req, rec, p)
	}
	if err != nil {
		return preview{}, err
	}
	after := p.record.With(p.revision, nil)
	after.Retired, after.Detached, after.OnTrial = nil, false, false
	result := s.Catalog.Current(ctx, after)
	result.Status.Warnings = result.Warnings().With(inputWarning(in))
	return preview{p.action(rec), result, after}, nil
}

func (s *Service) previewDelete(ctx context.Context, req Request, ref route.Ref) (preview, error) {
	about, err := ref.Resolve(req.Tenant.Defaults())
	if err != nil {
		return preview{}, err
	}
	d := newDeleteRequest(req, about)
	rec, p, err := s.decideDelete(ctx, d)
	switch {
	case err != nil:
		return preview{}, err
	case p.onlyWithdraws:
		return preview{}, d.notOwn()
	case rec.Phase().Routed():
		return preview{p.action(rec), s.Catalog.Current(ctx, rec), rec}, nil
	}
	about.Namespace, about.Status.Origin = rec.Namespace, req.Origin
	return preview{action: p.action(rec), result: about}, nil
}

func (s *Service) withObjects(p preview, err error) (route.Preview, error) {
	shown := route.Preview{Action: p.action, Route: p.result, Objects: []json.RawMessage{}}
	if err != nil || p.record == nil {
		return shown, err
	}
	shown.Objects, err = p.record.Manifests()
	return shown, err
}
