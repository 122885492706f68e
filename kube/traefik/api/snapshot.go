package api

import (
	"context"
	"slices"

	"github.com/liveroute/liveroute/kube/probe"
)

// Snapshot is all the routers and services of one replica, for a look at many routes. Each is by whether it is for TCP.
type Snapshot struct {
	Tables   map[bool]Table
	Services map[bool]map[string]Service
	ByRule   map[string]Table
	// ours has liveroute's HTTP routers, and theirs the others.
	ours   map[place]Table
	theirs Table
}

// place is a host, which may be empty for any, and a path's prefix.
type place struct{ host, prefix string }

// Snapshot reads a replica's whole state with one call.
func (c *Client) Snapshot(ctx context.Context, r probe.Replica) (*Snapshot, error) {
	return shared(ctx, c, r.API, func(ctx context.Context) (*Snapshot, error) {
		var raw struct {
			Routers, TCPRouters   map[string]*Router
			Services, TCPServices map[string]Service
		}
		if _, err := c.get(ctx, r, "rawdata", &raw); err != nil {
			return nil, err
		}
		s := &Snapshot{Tables: map[bool]Table{}, Services: map[bool]map[string]Service{false: raw.Services, true: raw.TCPServices}, ByRule: map[string]Table{}}
		for tcp, routers := range map[bool]map[string]*Router{false: raw.Routers, true: raw.TCPRouters} {
			for name, router := range routers {
				if router == nil {
					return nil, checkRouters(router)
				}
				router.Name = name
				s.Tables[tcp], s.ByRule[router.Rule] = append(s.Tables[tcp], router), append(s.ByRule[router.Rule], router)
			}
			s.Tables[tcp] = s.Tables[tcp].WithChildren()
		}
		s.index()
		return s, nil
	})
}

func (s *Snapshot) index() {
	s.ours = map[place]Table{}
	for _, r := range s.Tables[false] {
		if !r.Ours() {
			s.theirs = append(s.theirs, r)
			continue
		}
		for _, prefix := range r.prefixes {
			s.ours[place{r.host, prefix}] = append(s.ours[place{r.host, prefix}], r)
		}
	}
}

// Near returns the HTTP routers that may take a host and an encoded path: everyone else's, and those of ours that mayCover it.
func (s *Snapshot) Near(host, path string) Table {
	near := slices.Clone(s.theirs)
	for _, path := range readings(path) {
		path += "/"
		for end := range len(path) + 1 {
			for _, host := range slices.Compact([]string{"", host}) {
				near = append(near, s.ours[place{host, path[:end]}]...)
			}
		}
	}
	return near
}
