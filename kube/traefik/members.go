package traefik

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/traefik/traefik/v3/pkg/config/dynamic"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// Traefik names each member of a weighted HTTP route NAMESPACE-SERVICE-PORT, and keeps one member for each name.
// So team/a-web and team-a/web are one and the same, and so is one Service by http and by h2c, or with and without a cookie.

func memberName(namespace string, b record.Backend) string {
	return plainName(false, fmt.Sprint(namespace, "-", b.Service, "-", cmp.Or(b.PortName, fmt.Sprint(b.Port))))
}

// sharedMembers returns, by name, the members of a revision that other routes can have too.
func sharedMembers(rev *record.Revision) (members map[string]record.Backend) {
	for _, b := range rev.Backends {
		if b.Service == "" || len(rev.Backends) < 2 || rev.Route.Protocol != route.HTTP {
			continue
		}
		if members == nil {
			members = map[string]record.Backend{}
		}
		members[memberName(rev.Route.Namespace, b)] = b
	}
	return members
}

// Clash finds a member that two revisions define differently.
func (*Config) Clash(want *record.Revision) func(*record.Revision) error {
	if sharedMembers(want) == nil {
		return nil
	}
	return func(other *record.Revision) error {
		theirs := sharedMembers(other)
		for _, b := range want.Backends {
			o, shared := theirs[memberName(want.Route.Namespace, b)]
			same := other.Route.Namespace == want.Route.Namespace && o.Service == b.Service && o.Scheme == b.Scheme && o.CA == b.CA && o.ServerName == b.ServerName &&
				other.Route.Sticky == want.Route.Sticky
			if shared && b.Service != "" && !same {
				return memberClash(b, "another destination or route")
			}
		}
		return nil
	}
}

func memberClash(b record.Backend, with string) error {
	return route.Conflict.Errorf("destinations: Traefik would take Service %s, port %d, for a different one of %s, and change what that does; "+
		"use a selector, or a Service of another name", b.Service, b.Port, with)
}

// checkMemberNames refuses a Service that Traefik could take for one of another tenant, whose routes cannot be read.
func checkMemberNames(want *record.Revision, around record.Surroundings) error {
	for _, b := range sharedMembers(want) {
		// Any start of the member's name, from the route's namespace on, may be another namespace.
		start, words := want.Route.Namespace, append([]string{""}, strings.Split(b.Service, "-")...)
		for i, word := range words {
			start = plainName(false, start+"-"+word)
			named := slices.ContainsFunc(around.OthersNamespaces, func(other string) bool { return plainName(false, other) == start })
			leavesService := i < len(words)-1 || b.PortName != ""
			if named || (leavesService && around.OthersReach != nil && around.OthersReach(start)) {
				return route.Conflict.Errorf("destinations: Traefik could take Service %s for one in another namespace; use a selector, or rename it without hyphens", b.Service)
			}
		}
	}
	return nil
}

// checkMembers is Clash for weighted routes that others wrote.
func (p *byAPI) checkMembers(ctx context.Context, rev *record.Revision, replica probe.Replica) error {
	members := sharedMembers(rev)
	if members == nil {
		return nil
	}
	list, err := p.api.Services(ctx, replica)
	if err != nil {
		return probe.HarmUnknown(fmt.Errorf("replica %s %w", replica, err))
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
	rec := &record.Record{Namespace: rev.Route.Namespace, ID: rev.Route.Identity().ID(), Active: rev}
	for _, b := range rev.Backends {
		name := memberName(rev.Route.Namespace, b)
		if _, shared := members[name]; !shared || usedBy[name] == "" || have[name] == nil {
			continue
		}
		servers, err := p.store.Servers(ctx, rec, b)
		if err == nil && !sameMember(have[name], b, rev.Route.Sticky, slices.Collect(maps.Keys(servers))) {
			return memberClash(b, route.Quote(usedBy[name]))
		}
	}
	return nil
}

// sameMember reports whether a member that Traefik has is what it would make of a backend.
func sameMember(have *dynamic.ServersLoadBalancer, b record.Backend, sticky bool, addresses []string) bool {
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
