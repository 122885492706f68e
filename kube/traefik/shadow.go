package traefik

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// shadowOf returns what takes the requests of one of someone's own routers, and warns of what cannot be derived from the rules.
// others are of its protocol, and across of the other. host is for a rule that names none.
func shadowOf(router *api.Router, own, others, across api.Table, tcp bool, host string) (warnings route.Warnings, _ error) {
	requests, whole := router.Requests(tcp, host)
	underived := "no request can be derived for all of the rule " + route.Quote(router.Rule)
	for _, entryPoint := range router.Using {
		ahead, on := others.Ahead(router, entryPoint), []string{entryPoint}
		// An entry point's redirect is no shadow while its clients have another to go to.
		if slices.ContainsFunc(ahead, func(r *api.Router) bool { return r.Internal() && r.HasNoBackend() }) && !onlyOn(own, router.Rule, entryPoint) {
			continue
		}
		for _, q := range requests {
			rival := ahead.Where(func(r *api.Router) bool { return r.Meets(q) }).First()
			switch {
			case tcp && router.TLS != nil:
				rival = cmp.Or(across.Terminator(on, q.Host), across.CatchAllBefore(router, on), rival)
			case !tcp && (router.TLS == nil || slices.Concat(own, others).Terminator(on, q.Host) == nil):
				rival = cmp.Or(across.Interceptor(on, router.TLS != nil, q.Host), rival)
			}
			if rival != nil {
				return nil, takenBy(rival, "request for "+route.Quote(q.String()))
			}
			if rival = ahead.Where(func(r *api.Router) bool { return r.MayMeet(q) }).First(); rival != nil {
				warnings = warnings.With(fmt.Sprintf("the router %q may take the request for %s, by a client's address or a pattern", rival.Name, route.Quote(q.String())))
			}
		}
		if whole {
			continue
		}
		if rival := ahead.Where(func(r *api.Router) bool { return mayShare(router, r) }).First(); rival != nil {
			return nil, probe.Unfit(fmt.Errorf("has the route, but %s, so it cannot be told whether the router %q takes its requests", underived, rival.Name))
		}
	}
	if !whole {
		warnings = warnings.With(underived + "; no other router comes before it on its hosts")
	}
	return warnings, nil
}

// onlyOn reports whether a rule's routers are on no other entry point than one.
func onlyOn(own api.Table, rule, entryPoint string) bool {
	return !slices.ContainsFunc(own.Serving(rule), func(r *api.Router) bool {
		return slices.ContainsFunc(r.Using, func(name string) bool { return name != entryPoint })
	})
}

// mayShare reports whether two routers could match one request, as far as their hosts show. A sentinel matches no client's,
// and Traefik's own pages, such as its metrics, are nobody's route.
func mayShare(a, b *api.Router) bool {
	if record.IsSentinel(b.ID()) || (b.Internal() && !b.HasNoBackend()) {
		return false
	}
	apart := func(named, other *api.Router) bool {
		hosts := named.Hosts()
		return hosts != nil && !slices.ContainsFunc(hosts, func(host string) bool { return other.MayTake(host, "") })
	}
	return !apart(a, b) && !apart(b, a)
}
