package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// Passthrough shows where a route's TLS connections go. The proxy says nothing of its own on
// them, so it compares who answers the route's name, a name that only this revision has, and unknown names.
type Passthrough struct {
	// Name is the route's server name. It is empty while the revision is staged.
	Name string
	// Protocol, if set, is offered with Name, so that the route loses any tie.
	Protocol string
	// Past, if set, is a protocol that the route does not take.
	Past    string
	Aliases []Alias
	// Domain, if set, is the one below which the port takes names, as the aliases are.
	Domain string
	Memory *Memory
}

// Alias is a server name that leads to one or all of a revision's destinations.
type Alias struct {
	Name string
	// Servers, if set, returns the addresses that it must lead to.
	Servers func(context.Context) (kube.Servers, error)
}

// ServersOf returns an alias's Servers for some of a record's destinations.
func ServersOf(store *record.Store, rec *record.Record, backends ...record.Backend) func(context.Context) (kube.Servers, error) {
	return func(ctx context.Context) (kube.Servers, error) {
		all := kube.Servers{}
		for _, b := range backends {
			servers, err := store.Servers(ctx, rec, b)
			if err != nil {
				return nil, err
			}
			maps.Copy(all, servers)
		}
		return all, nil
	}
}

// mostServers bounds the handshakes that one look spends on a Service with many pods.
const mostServers = 16

// ErrIndistinct is the fault of a revision that cannot be told from an unknown name.
var ErrIndistinct = errors.New("answers this revision's own server name like an unknown one")

// PortError is the fault of a port that does not answer any name.
type PortError struct{ error }

func (e PortError) Unwrap() error { return e.error }

// Examine asks one port, and waits for each backend no longer than limit. hungUp is as in Seen.
func (p *Passthrough) Examine(ctx context.Context, port Port, limit time.Duration) (hungUp bool, _ error) {
	// The answer to an unknown name can change with each reload, or with each of a catch-all's pods.
	var unknown []Greeting
	control := func() error {
		greeting, err := port.Greet(ctx, AnswerTime, fmt.Sprint("unknown-", len(unknown), ".", cmp.Or(p.Domain, Domain)), "")
		if unknown = append(unknown, greeting); err != nil {
			return PortError{fmt.Errorf("has the %s, which %w", port, err)}
		}
		if greeting != unknown[0] {
			return ErrIndistinct
		}
		return nil
	}
	if err := control(); err != nil {
		return false, err
	}
	var ours []Greeting
	for _, alias := range p.Aliases {
		greeting, err := port.Greet(ctx, limit, alias.Name, "")
		switch ours = append(ours, greeting); {
		case err != nil:
			return false, Refuted(fmt.Errorf("passes the connection to a backend that %w", err))
		case greeting == unknown[0]:
			return false, Refuted(ErrIndistinct)
		}
		direct := func(address string) (Greeting, error) {
			return Port{Address: address}.Greet(ctx, limit, alias.Name, "")
		}
		if err := p.Memory.Recall(fmt.Sprint(alias.Name, greeting), func() error { return alias.checkServers(ctx, greeting, direct) }); err != nil {
			return false, err
		}
	}
	hungUp = !slices.ContainsFunc(ours, func(g Greeting) bool { return g != HungUp })
	if err := cmp.Or(control(), control()); err != nil || p.Name == "" {
		return hungUp, err
	}
	return hungUp, p.checkName(port, ours, func(protocol string) (Greeting, error) { return port.Greet(ctx, limit, p.Name, protocol) })
}

// checkName compares who answers the route's own name with the greetings of its destinations.
func (p *Passthrough) checkName(port Port, ours []Greeting, greet func(protocol string) (Greeting, error)) error {
	taken := Blocked(fmt.Errorf("has the route, but something else than its backend seems to take the connections for %s on %s", p.Name, port))
	if p.Past != "" { // another route's backend may have the same certificate, and could then not be told from ours
		if greeting, err := greet(p.Past); err == nil && slices.Contains(ours, greeting) {
			return taken
		}
	}
	// Each pod may have a certificate of its own, and they take turns.
	for range mostServers {
		switch greeting, err := greet(p.Protocol); {
		case err != nil || slices.Contains(ours, greeting):
			return err
		case greeting == HungUp: // as a route does whose servers the proxy has yet to read
			return Blocked(fmt.Errorf("has the route, but hangs up on the connections for %s on %s, although its backend does not", p.Name, port))
		}
	}
	return taken
}

// Contradicts reports whether a client of the route's name meets something else than each of its servers answers to that name.
// That takes asking them all, which a NetworkPolicy may forbid.
func (p *Passthrough) Contradicts(ctx context.Context, port Port, limit time.Duration, serversOf func(context.Context) (kube.Servers, error)) bool {
	through, err := port.Greet(ctx, limit, p.Name, "")
	servers, _ := serversOf(ctx)
	if err != nil || len(servers) == 0 || len(servers) > mostServers {
		return false
	}
	for server := range servers {
		if greeting, err := (Port{Address: server}).Greet(ctx, limit, p.Name, ""); err != nil || greeting == through {
			return false
		}
	}
	return true
}

// checkServers compares what came through the proxy with what the servers say themselves.
// A proxy hangs up both when it has no server and when its server refuses.
func (a Alias) checkServers(ctx context.Context, through Greeting, direct func(address string) (Greeting, error)) error {
	if a.Servers == nil {
		return nil
	}
	servers, err := a.Servers(ctx)
	if err != nil {
		return err
	}
	hungUp := through == HungUp
	for i, server := range slices.Collect(maps.Keys(servers)) {
		if i == mostServers && !hungUp {
			return nil
		}
		// A NetworkPolicy may keep the function from a server, which then says nothing against a real greeting.
		if greeting, err := direct(server); greeting == through || (err != nil && (!hungUp || !errors.Is(err, ErrSilent))) {
			return nil
		}
	}
	if hungUp {
		return errors.New("hangs up, although the backend is not known to refuse connections")
	}
	return Refuted(errors.New("passes the connection to something that is not the backend"))
}
