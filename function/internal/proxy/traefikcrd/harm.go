package traefikcrd

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/traefik/traefik/v3/pkg/config/dynamic"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/routers"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// checkHarm refuses a revision that would change what another router does.
func (c *byAPI) checkHarm(ctx context.Context, rev *kube.Revision, s surroundings) error {
	r := rev.Route
	own := s.http
	if r.Protocol != route.HTTP || terminatesTLS(c.class.Edge, r) {
		tcp, err := c.tables.read(ctx, s.replica, true)
		if err != nil {
			return harmUnknown(fmt.Errorf("replica %s %w", s.replica, err))
		}
		if r.Protocol != route.HTTP {
			own = tcp
		} else if err := checkServerName(rev, c.class.Edge, s.http, tcp); err != nil {
			return err
		}
	}
	id := r.Identity().ID()
	own = own.Where(func(router *routers.Router) bool { return strings.Contains(router.Rule, "/"+id+" ") })
	if left := LeftBehind(own, c.class).First(); left != nil && left.Uses(c.class.Edge.EntryPointsFor(r.Identity())) {
		return route.Conflict.Errorf("Traefik has this route already, as the router %q, from a namespace that liveroute no longer uses "+
			"or from another installation; delete lr-%s there", left.Name, id)
	}
	return c.checkMembers(ctx, rev, s.replica)
}

func harmUnknown(cause error) error {
	return route.Unavailable.Errorf("the route might change what other routers do, and %w", cause)
}

// LeftBehind returns the routers of routes that liveroute wrote in other namespaces than those of a class's tenants.
func LeftBehind(table routers.Table, class *settings.Class) routers.Table {
	places := settings.Places(class.Tenants...)
	return table.Where(func(r *routers.Router) bool {
		_, id := r.Route()
		return route.ValidID(id) && !slices.ContainsFunc(places, func(place string) bool { return namedFor(r, place, id) })
	})
}

// namedFor reports whether a router has the name that Traefik gives one from a record in a place, under any naming.
func namedFor(r *routers.Router, place, id string) bool {
	before, _, _ := strings.Cut(traefik.PlainName(false, r.Name), "-lr-"+id)
	place = strings.Join(strings.FieldsFunc(place, func(c rune) bool { return c == '-' }), "-")
	return settings.Matches(place, before) || slices.ContainsFunc(r.Using, func(entryPoint string) bool {
		namespace, split := strings.CutPrefix(before, traefik.PlainName(false, entryPoint)+"-")
		return split && (settings.Matches(place, namespace) || settings.Matches("conflicted-"+place, namespace))
	})
}

// checkServerName refuses an HTTPS route that would change how Traefik takes TLS connections for other paths than its own.
func checkServerName(rev *kube.Revision, edge kube.Edge, http, tcp routers.Table) error {
	host := rev.Route.Host
	sharing := http.Terminating(edge.EntryPoints).Where(func(r *routers.Router) bool {
		return r.Names(host) || (host == "" && !r.HasHost())
	})
	if sharing == nil {
		// Traefik prefers an HTTPS router to a TCP router, if both name the host or neither does.
		for _, r := range tcp.On(edge.EntryPoints, true) {
			if r.TakesServerName(host) && r.TakesServerName(unknownHost) == (host == "") {
				return route.Conflict.Errorf("an HTTPS route here would take all connections from the TCP router %q; choose another host", r.Name)
			}
		}
	}
	options := ""
	if edge.TLS.Options != nil {
		options = edge.TLS.Options.Name
	} else if rev.EntryPointTLS != nil && len(rev.EntryPointTLS.Options) > 0 {
		options = rev.EntryPointTLS.Options[0]
	}
	plain := func(name string) string {
		name, _, _ = strings.Cut(cmp.Or(name, "default"), "@")
		return traefik.PlainName(false, name)
	}
	for _, r := range sharing {
		if host != "" && !r.Ours() && !strings.HasSuffix(plain(r.TLS.Options), plain(options)) {
			return route.Conflict.Errorf("the router %q has other TLS options for host %s, and Traefik would drop both for its default; "+
				"choose another host, or have the operator set LIVEROUTE_TLS_OPTIONS", r.Name, host)
		}
	}
	return nil
}

// checkMembers is Clash for weighted routes that others wrote.
func (c *byAPI) checkMembers(ctx context.Context, rev *kube.Revision, replica traefik.Replica) error {
	members := sharedMembers(rev)
	if members == nil {
		return nil
	}
	type service struct {
		Name string
		dynamic.Service
	}
	list, err := shared(ctx, &c.tables, replica, func(ctx context.Context) (list []service, _ error) {
		err := c.fleet.List(ctx, replica, "http/services", "", &list)
		return list, err
	})
	if err != nil {
		return harmUnknown(fmt.Errorf("replica %s %w", replica, err))
	}
	have, usedBy := map[string]*dynamic.ServersLoadBalancer{}, map[string]string{}
	for _, s := range list {
		name, provider, _ := strings.Cut(s.Name, "@")
		if have[name] = s.LoadBalancer; provider != "kubernetescrd" {
			delete(have, name)
		} else if s.Weighted != nil && !strings.Contains(name, "lr-"+rev.Route.Identity().ID()) {
			for _, member := range s.Weighted.Services {
				usedBy[member.Name] = s.Name
			}
		}
	}
	rec := &kube.Record{Namespace: rev.Route.Namespace, ID: rev.Route.Identity().ID(), Active: rev}
	for _, b := range rev.Backends {
		name := memberName(rev.Route.Namespace, b)
		if _, shared := members[name]; !shared || usedBy[name] == "" || have[name] == nil {
			continue
		}
		servers, err := c.kube.Servers(ctx, rec, b)
		if err == nil && !sameMember(have[name], b, rev.Route.Sticky, slices.Collect(maps.Keys(servers))) {
			return memberClash(b, route.Quote(usedBy[name]))
		}
	}
	return nil
}

// sameMember reports whether a member that Traefik has is what it would make of a backend.
func sameMember(have *dynamic.ServersLoadBalancer, b kube.Backend, sticky bool, addresses []string) bool {
	sameServers := len(have.Servers) == 0 || slices.ContainsFunc(have.Servers, func(server dynamic.Server) bool {
		address, ok := strings.CutPrefix(server.URL, b.Scheme+"://")
		return ok && slices.Contains(addresses, address)
	})
	sameCookie := have.Sticky == nil
	if sticky { // liveroute names a Service's cookie alike in all its routes
		sameCookie = have.Sticky != nil && have.Sticky.Cookie != nil && strings.HasPrefix(have.Sticky.Cookie.Name, "lr-")
	}
	return sameServers && sameCookie && (have.PassHostHeader == nil || *have.PassHostHeader) && (have.ServersTransport != "") == b.HasTransport()
}
