package traefik

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/traefik/traefik/v3/pkg/config/runtime"
)

// Backend is one of the services behind a Router.
type Backend struct {
	Service  string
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

// service is what matters of a Traefik service, HTTP or TCP.
type service struct {
	servers []string
	members []string
	weights []int
}

func (s *service) add(member string, weight *int) {
	if weight != nil {
		s.members, s.weights = append(s.members, member), append(s.weights, *weight)
	}
}

func (f *Fleet) checkService(ctx context.Context, r Replica, want Router, name string) error {
	have, err := f.service(ctx, r, want.TCP, name)
	if err != nil {
		return err
	}
	if len(want.Backends) == 1 {
		return serverFault(want.Backends[0].compare(ctx, have.servers))
	}
	if !slices.EqualFunc(have.weights, want.Backends, func(weight int, b Backend) bool { return weight == b.Weight }) {
		return errors.New("does not have all destinations with their weights")
	}
	for i, b := range want.Backends {
		member, err := f.service(ctx, r, want.TCP, have.members[i])
		if err != nil {
			return err
		}
		if err := b.compare(ctx, member.servers); err != nil {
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

func (f *Fleet) service(ctx context.Context, r Replica, tcp bool, name string) (service, error) {
	if !strings.Contains(name, "@") {
		name += provider
	}
	read := f.httpService
	if tcp {
		read = f.tcpService
	}
	s, status, err := read(ctx, r, section(tcp)+"/services/"+url.PathEscape(name))
	if errors.Is(err, errAbsent) || (err == nil && status != runtime.StatusEnabled) {
		return s, errors.New("has the router without a working service")
	}
	return s, err
}

func (f *Fleet) httpService(ctx context.Context, r Replica, path string) (s service, status string, err error) {
	var info runtime.ServiceInfo
	if _, err := f.get(ctx, r, path, &info); err != nil || info.Service == nil {
		return s, "", err
	}
	if info.LoadBalancer != nil {
		for _, server := range info.LoadBalancer.Servers {
			if !server.Fenced { // a terminating pod gets only the clients that stick to it
				s.servers = append(s.servers, server.URL)
			}
		}
	}
	if info.Weighted != nil {
		for _, member := range info.Weighted.Services {
			s.add(member.Name, member.Weight)
		}
	}
	return s, info.Status, nil
}

func (f *Fleet) tcpService(ctx context.Context, r Replica, path string) (s service, status string, err error) {
	var info runtime.TCPServiceInfo
	if _, err := f.get(ctx, r, path, &info); err != nil || info.TCPService == nil {
		return s, "", err
	}
	if info.LoadBalancer != nil {
		for _, server := range info.LoadBalancer.Servers {
			s.servers = append(s.servers, server.Address)
		}
	}
	if info.Weighted != nil {
		for _, member := range info.Weighted.Services {
			s.add(member.Name, member.Weight)
		}
	}
	return s, info.Status, nil
}
