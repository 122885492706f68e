package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"

	"github.com/traefik/traefik/v3/pkg/config/dynamic"

	"github.com/liveroute/liveroute/kube/probe"
)

// Service is what matters of a Traefik service, HTTP or TCP.
type Service struct {
	Works bool
	// Servers are those that get new requests.
	Servers []string
	// Members and Weights are those of a weighted one.
	Members []string
	Weights []int
	// Behind are the services, of any kind, to which it hands its clients.
	Behind []string
}

// UnmarshalJSON reads a service as the API reports it.
func (s *Service) UnmarshalJSON(text []byte) error {
	var info struct {
		Status       string
		LoadBalancer struct {
			Servers []struct {
				URL, Address string // for HTTP, and for TCP
				Fenced       bool
			}
		}
		Mirroring, Failover           struct{ Service string }
		Weighted, HighestRandomWeight struct {
			Services []struct {
				Name   string
				Weight *int
			}
		}
	}
	err := json.Unmarshal(text, &info)
	*s = Service{Works: info.Status == "enabled"}
	for _, server := range info.LoadBalancer.Servers {
		if !server.Fenced { // a terminating pod gets only the clients that stick to it
			s.Servers = append(s.Servers, server.URL+server.Address)
		}
	}
	for _, member := range info.Weighted.Services {
		if member.Weight != nil {
			s.Members, s.Weights = append(s.Members, member.Name), append(s.Weights, *member.Weight)
		}
	}
	for _, member := range slices.Concat(info.Weighted.Services, info.HighestRandomWeight.Services) {
		if member.Weight == nil || *member.Weight > 0 {
			s.Behind = append(s.Behind, member.Name)
		}
	}
	if main := info.Mirroring.Service + info.Failover.Service; main != "" {
		s.Behind = []string{main}
	}
	return err
}

// Service returns the service of a name. One that the replica lacks does not work.
func (c *Client) Service(ctx context.Context, r probe.Replica, tcp bool, name string) (s Service, err error) {
	if _, err = c.get(ctx, r, section(tcp)+"/services/"+url.PathEscape(name), &s); errors.Is(err, errAbsent) {
		err = nil
	}
	return s, err
}

// NamedService is an HTTP service with all its settings.
type NamedService struct {
	Name string
	dynamic.Service
}

// Services returns all of a replica's HTTP services.
func (c *Client) Services(ctx context.Context, r probe.Replica) ([]NamedService, error) {
	return shared(ctx, c, r.API, func(ctx context.Context) (all []NamedService, _ error) {
		err := c.list(ctx, r, "http/services", "", &all)
		return all, err
	})
}
