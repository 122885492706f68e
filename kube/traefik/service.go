package traefik

import (
	"context"
	"encoding/json"
	"net/url"
)

// service is what matters of a Traefik service, HTTP or TCP.
type service struct {
	status  string
	servers []string
	members []string
	weights []int
}

// UnmarshalJSON reads a service as the API reports it.
func (s *service) UnmarshalJSON(text []byte) error {
	var info struct {
		Status       string
		LoadBalancer struct {
			Servers []struct {
				URL, Address string // for HTTP, and for TCP
				Fenced       bool
			}
		}
		Weighted struct {
			Services []struct {
				Name   string
				Weight *int
			}
		}
	}
	err := json.Unmarshal(text, &info)
	*s = service{status: info.Status}
	for _, server := range info.LoadBalancer.Servers {
		if !server.Fenced { // a terminating pod gets only the clients that stick to it
			s.servers = append(s.servers, server.URL+server.Address)
		}
	}
	for _, member := range info.Weighted.Services {
		if member.Weight != nil {
			s.members, s.weights = append(s.members, member.Name), append(s.weights, *member.Weight)
		}
	}
	return err
}

func (f *Fleet) service(ctx context.Context, r Replica, tcp bool, name string) (s service, err error) {
	_, err = f.get(ctx, r, section(tcp)+"/services/"+url.PathEscape(name), &s)
	return s, err
}
