package probe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"

	"github.com/liveroute/liveroute/kube/record"
)

// WithCurrentServers is examine where no answer shows which server gave it, as even a TLS handshake does not if pods share
// a certificate. It also shows that the replica has read the namespace's EndpointSlices up to now, so that it sends nothing
// to an address that a pod has handed on. showsNew asks it for a sentinel with a new slice, for one of the route's servers.
func WithCurrentServers(ctx context.Context, store *record.Store, m *Memory, e Serves, examine func() (Seen, error), showsNew func(record.Backend) (Seen, error)) (Seen, error) {
	seen, err := examine()
	if err != nil || e.Staged() || e.ReadOnly || seen.HungUp { // a route that reaches nobody reaches no stranger
		return seen, err
	}
	server, err := Reread(m, "a server", func() (*record.Backend, error) { return findChangingServer(ctx, store, e) })
	if server == nil {
		return seen, err
	}
	shown, err := showsNew(*server)
	if err == nil && shown.HungUp {
		err = errors.New("hangs up, as it would without that slice; see that each of the Service's pods takes connections")
	}
	switch {
	case isHopeless(err):
		return seen, err
	case err != nil:
		return seen, passesSoon{fmt.Errorf("has the route, but has not shown that it has read the latest EndpointSlices: for a new one, it %s", err.Error())}
	}
	return examine() // since the answers so far may have come from servers that are no longer the route's
}

// findChangingServer returns a server of one of a revision's Services whose servers come and go, or nil if it has none such.
// No replica can know another server for a fixed address, a DNS name, or a Ready pod that still has its first address.
func findChangingServer(ctx context.Context, store *record.Store, e Serves) (*record.Backend, error) {
	for _, b := range e.Revision.Backends {
		if b.IP+b.External != "" {
			continue
		}
		servers, err := store.Servers(ctx, e.Record, b)
		if err != nil {
			return nil, err
		}
		if servers.Ready() == 0 {
			return nil, Refuted(errors.New("has a server that its Service no longer has"))
		}
		if servers[net.JoinHostPort(b.Address(), strconv.Itoa(b.Port))] {
			continue
		}
		for server, inService := range servers {
			if at, err := netip.ParseAddrPort(server); err == nil && inService {
				return &record.Backend{IP: at.Addr().String(), Port: int(at.Port()), Scheme: b.Scheme, Weight: 1}, nil
			}
		}
	}
	return nil, nil
}
