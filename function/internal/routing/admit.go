package routing

import (
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
)

// admit checks a route in normal form against what its tenant and class allow.
func (s *Service) admit(t *settings.Tenant, r route.Route) error {
	if err := authorize(t, r.Namespace, r.Class); err != nil {
		return err
	}
	if r.Protocol == route.TCP && s.classes[r.Class].Edge.Ports[r.Port] == "" {
		return route.Forbidden.Errorf("port %d is not open to tcp routes in class %s", r.Port, r.Class)
	}
	return nil
}
