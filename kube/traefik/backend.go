package traefik

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/traefik/traefik/v3/pkg/config/runtime"

	"github.com/liveroute/liveroute/internal/replicas"
)

// Backend is one of the services behind a Router.
type Backend struct {
	Service  string
	Pod      string // the one that the Service selects, if it is for one
	Scheme   string // empty for TCP
	Weight   int
	External bool   // behind an ExternalName Service
	Address  string // the host:port of its only server, unless Endpoints is set
	// Endpoints returns each host:port that may serve, and whether it is ready.
	Endpoints func(context.Context) (map[string]bool, error)
}

var errNoEndpoints = errors.New("has no ready endpoints")

// compare checks that the servers a replica reports are the backend's and no others.
func (b Backend) compare(ctx context.Context, servers []string) error {
	if b.Endpoints == nil {
		return b.compareNow(ctx, servers)
	}
	return replicas.Recall(ctx, fmt.Sprint(b.Service, b.Scheme, slices.Sorted(slices.Values(servers))), func() error { return b.compareNow(ctx, servers) })
}

func (b Backend) compareNow(ctx context.Context, servers []string) error {
	allowed := map[string]bool{b.Address: true}
	if b.Endpoints != nil {
		var err error
		if allowed, err = b.Endpoints(ctx); err != nil {
			return fmt.Errorf("cannot be compared with Service %s: %w", b.Service, err)
		}
	}
	anyReady := false
	for _, ready := range allowed {
		anyReady = anyReady || ready
	}
	if !anyReady && b.Pod != "" {
		return fmt.Errorf("pod %s is not Ready, so its Service %w", b.Pod, errNoEndpoints)
	}
	if !anyReady {
		return fmt.Errorf("the backend's Service %s %w", b.Service, errNoEndpoints)
	}
	live := false
	for _, server := range servers {
		address, ok := server, true
		if b.Scheme != "" {
			address, ok = strings.CutPrefix(server, b.Scheme+"://")
		}
		ready, known := allowed[address]
		if !ok || !known {
			return fmt.Errorf("sends traffic to %s, which is not behind Service %s", server, b.Service)
		}
		live = live || ready
	}
	if !live {
		return fmt.Errorf("has no ready server for Service %s", b.Service)
	}
	return nil
}

// checkService compares the service that a router names with its backends. judge is given each one's servers.
func (want Router) checkService(name string, read func(name string) (service, error), judge func(Backend, []string) error) error {
	working := func(name string) (service, error) {
		if !strings.Contains(name, "@") {
			name += provider
		}
		s, err := read(name)
		if errors.Is(err, errAbsent) || (err == nil && s.status != runtime.StatusEnabled) {
			return s, errors.New("has the router without a working service")
		}
		return s, err
	}
	have, err := working(name)
	if err != nil {
		return err
	}
	if len(want.Backends) == 1 {
		return serverFault(judge(want.Backends[0], have.servers))
	}
	if !slices.EqualFunc(have.weights, want.Backends, func(weight int, b Backend) bool { return weight == b.Weight }) {
		return errors.New("does not have all destinations with their weights")
	}
	for i, b := range want.Backends {
		member, err := working(have.members[i])
		if err != nil {
			return err
		}
		if err := judge(b, member.servers); err != nil {
			return serverFault(err)
		}
	}
	return nil
}

func serverFault(err error) error {
	if errors.Is(err, errNoEndpoints) {
		return fmt.Errorf("has no server: %w", err)
	}
	return err
}
