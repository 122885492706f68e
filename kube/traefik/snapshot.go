package traefik

import (
	"context"
	"fmt"
	"strings"
)

// Snapshot is all the routers and services of one replica.
type Snapshot struct {
	HTTP, TCP []LiveRouter

	byRule   map[string][]LiveRouter
	services map[bool]map[string]service // by whether they are for TCP
}

// Snapshot reads a replica's whole table with one call.
func (f *Fleet) Snapshot(ctx context.Context, r Replica) (*Snapshot, error) {
	var raw struct {
		Routers, TCPRouters   map[string]LiveRouter
		Services, TCPServices map[string]service
	}
	if _, err := f.get(ctx, r, "rawdata", &raw); err != nil {
		return nil, err
	}
	s := &Snapshot{byRule: map[string][]LiveRouter{}, services: map[bool]map[string]service{false: raw.Services, true: raw.TCPServices}}
	for list, routers := range map[*[]LiveRouter]map[string]LiveRouter{&s.HTTP: raw.Routers, &s.TCP: raw.TCPRouters} {
		for name, router := range routers {
			if router.Name = name; router.Router == nil {
				return nil, oddAnswer("a router without a rule")
			}
			if *list = append(*list, router); strings.HasSuffix(name, provider) {
				s.byRule[router.Rule] = append(s.byRule[router.Rule], router)
			}
		}
	}
	return s, nil
}

// Find returns the wanted router, or one for each entry point, if the replica serves it. It makes
// no call, and so takes the replica's word on which servers are behind a Service.
func (s *Snapshot) Find(ctx context.Context, want Router) ([]LiveRouter, error) {
	routers := s.byRule[want.Rule]
	if len(routers) == 0 {
		return nil, errNoRouter
	}
	read := func(name string) (service, error) { return s.services[want.TCP][name], nil }
	return routers, want.check(routers, read, func(b Backend, servers []string) error {
		switch {
		case b.Endpoints == nil:
			return b.compare(ctx, servers)
		case len(servers) == 0:
			return fmt.Errorf("has no ready server for Service %s", b.Service)
		}
		return nil
	})
}
