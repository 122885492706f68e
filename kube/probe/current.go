package probe

import (
	"cmp"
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
func WithCurrentServers(ctx context.Context, store *record.Store, m *Memory, e Serves, examine func() (Seen, error), showsNew func(record.Backend) error) (Seen, error) {
	seen, err := examine()
	if err != nil || e.Staged() {
		return seen, err
	}
	if fixed, err := hasFixedServers(ctx, store, e); fixed || err != nil {
		return seen, err
	}
	server, err := Reread(m, "a server", func() (record.Backend, error) { return findServer(ctx, store, e) })
	if err != nil {
		return seen, err
	}
	if err := showsNew(server); isHopeless(err) {
		return seen, err
	} else if err != nil {
		return seen, AwaitsSentinel(fmt.Errorf("has the route, but has not shown that it has read the latest EndpointSlices: for a new one, it %s", err.Error()))
	}
	return examine() // since the answers so far may have come from servers that are no longer the route's
}

// hasFixedServers reports whether each of a revision's Services is for one address, or for a Ready pod that still has
// the address that it had when the Service was made. No replica can know another server for those.
func hasFixedServers(ctx context.Context, store *record.Store, e Serves) (bool, error) {
	for _, b := range e.Revision.Backends {
		if b.IP+b.External != "" {
			continue
		}
		if b.Address() == "" {
			return false, nil
		}
		servers, err := store.Servers(ctx, e.Record, b)
		if !servers[net.JoinHostPort(b.Address(), strconv.Itoa(b.Port))] {
			return false, err
		}
	}
	return true, nil
}

func findServer(ctx context.Context, store *record.Store, e Serves) (record.Backend, error) {
	var err error
	for _, b := range e.Revision.Backends {
		servers, readErr := store.Servers(ctx, e.Record, b)
		for server, inService := range servers {
			if at, err := netip.ParseAddrPort(server); err == nil && inService {
				return record.Backend{IP: at.Addr().String(), Port: int(at.Port()), Scheme: b.Scheme, Weight: 1}, nil
			}
		}
		err = cmp.Or(err, readErr)
	}
	return record.Backend{}, cmp.Or(err, errors.New("has a server that its Service no longer has"))
}
