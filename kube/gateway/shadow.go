package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// arrival is a host of a route, and the listener at which its requests arrive.
type arrival struct {
	Listener
	host string
}

func (o *routeObject) arrivals(state State) (all []arrival) {
	listeners := state.Listeners(route.HTTP, "")
	for _, l := range listeners {
		names := o.Spec.Hostnames
		if len(names) == 0 {
			names = []gatewayv1.Hostname{""}
		}
		for _, name := range names {
			host := strings.Replace(string(name), "*", "any", 1)
			if covers(string(name), l.AnyHost("any")) {
				host = l.AnyHost("any")
			}
			if o.attaches(state, l) && slices.ContainsFunc(forHost(listeners, host), func(first Listener) bool { return first.Name == l.Name }) {
				all = append(all, arrival{l, host})
			}
		}
	}
	return all
}

// shadow returns which other route takes a request of the route's, or ties with it. The warnings are for the rules that give no request.
func (o *routeObject) shadow(state State, arrivals []arrival, others []*routeObject) (warnings route.Warnings, _ error) {
	for i, rule := range o.Spec.Rules {
		for _, mine := range matchesOf(rule) {
			underived := fmt.Sprintf("no request can be derived for rule %d, which has a pattern", i+1)
			if hasPattern(mine) {
				warnings = warnings.With(underived + "; no other route has its hosts")
			}
			for _, at := range arrivals {
				switch rival := o.rivalOf(state, at, mine, others); {
				case rival != nil && hasPattern(mine):
					return nil, probe.Unfit(fmt.Errorf("has the route, but %s, so it cannot be told whether the route %s takes its requests", underived, rival.name()))
				case rival != nil:
					return nil, probe.Blocked(fmt.Errorf("has the route, but the route %s takes its request for %s on listener %q, or ties with it",
						rival.name(), route.Quote(at.host+value(value(mine.Path).Value)), at.Name))
				}
			}
		}
	}
	return warnings, nil
}

func (o *routeObject) rivalOf(state State, at arrival, mine gatewayv1.HTTPRouteMatch, others []*routeObject) *routeObject {
	ownHost := append(o.ranks(at.Listener, at.host, match{}), 0)[0]
	for _, other := range others {
		ranks := other.ranks(at.Listener, at.host, match{})
		if id, _ := record.IDOf(other.Metadata.Name); ranks == nil || other.name() == o.name() || record.IsSentinel(id) || !other.attaches(state, at.Listener) {
			continue
		}
		for _, rule := range other.Spec.Rules {
			if slices.ContainsFunc(matchesOf(rule), func(theirs gatewayv1.HTTPRouteMatch) bool {
				// The specification ranks by the host first, and Traefik by the path. Where a pattern ranks is left open.
				byHost, byMatch := cmp.Compare(ranks[0], ownHost), slices.Compare(precedence(theirs), precedence(mine))
				return hasPattern(mine) || (takes(theirs, mine) && (cmp.Or(byHost, byMatch) >= 0 || byMatch > 0 || hasPattern(theirs)))
			}) {
				return other
			}
		}
	}
	return nil
}

// matchesOf takes an empty list, to which the API server gives no default, to match all.
func matchesOf(r rule) []gatewayv1.HTTPRouteMatch {
	if len(r.Matches) > 0 {
		return r.Matches
	}
	prefix, root := gatewayv1.PathMatchPathPrefix, "/"
	return []gatewayv1.HTTPRouteMatch{{Path: &gatewayv1.HTTPPathMatch{Type: &prefix, Value: &root}}}
}

func hasPattern(m gatewayv1.HTTPRouteMatch) bool {
	return value(value(m.Path).Type) == gatewayv1.PathMatchRegularExpression ||
		slices.ContainsFunc(m.Headers, func(h gatewayv1.HTTPHeaderMatch) bool { return value(h.Type) == gatewayv1.HeaderMatchRegularExpression }) ||
		slices.ContainsFunc(m.QueryParams, func(q gatewayv1.HTTPQueryParamMatch) bool {
			return value(q.Type) == gatewayv1.QueryParamMatchRegularExpression
		})
}

func precedence(m gatewayv1.HTTPRouteMatch) []int {
	ranks := []int{0, len(strings.TrimSuffix(value(value(m.Path).Value), "/")), min(len(value(m.Method)), 1), len(m.Headers), len(m.QueryParams)}
	if value(value(m.Path).Type) == gatewayv1.PathMatchExact {
		ranks[0], ranks[1] = 1, 0
	}
	return ranks
}

// takes reports whether a match fits the least request that another, which has no pattern, asks for.
func takes(m, request gatewayv1.HTTPRouteMatch) bool {
	fits := func(isPattern bool, want, have string) bool {
		if !isPattern {
			return want == have
		}
		found, _ := regexp.MatchString(want, have)
		return found
	}
	kind, want, path := value(value(m.Path).Type), value(value(m.Path).Value), value(value(request.Path).Value)
	takes := fits(kind == gatewayv1.PathMatchRegularExpression, want, path) ||
		(kind == gatewayv1.PathMatchPathPrefix && strings.HasPrefix(path+"/", strings.TrimSuffix(want, "/")+"/"))
	for _, h := range m.Headers {
		takes = takes && slices.ContainsFunc(request.Headers, func(have gatewayv1.HTTPHeaderMatch) bool {
			return strings.EqualFold(string(h.Name), string(have.Name)) && fits(value(h.Type) == gatewayv1.HeaderMatchRegularExpression, h.Value, have.Value)
		})
	}
	for _, q := range m.QueryParams {
		takes = takes && slices.ContainsFunc(request.QueryParams, func(have gatewayv1.HTTPQueryParamMatch) bool {
			return q.Name == have.Name && fits(value(q.Type) == gatewayv1.QueryParamMatchRegularExpression, q.Value, have.Value)
		})
	}
	return takes && (m.Method == nil || *m.Method == cmp.Or(value(request.Method), http.MethodGet))
}
