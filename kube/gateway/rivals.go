package gateway

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// Traffic shows who has a request now, but not that it will stay so. Gateway API gives a tie to the
// older route, but an implementation may break it anew at every change. So ties are looked for in the objects.

// matchKey is something that a route has, and that must be no other's.
type matchKey struct {
	kind matchKind
	text string
}

type matchKind int

const (
	aPath matchKind = iota
	aServerName
	// aBackend is a Service's namespace, name and port, joined by hyphens. Some implementations keep one backend for each.
	aBackend
)

// match is a route's matchKey, with what tells it from another route's.
type match struct {
	matchKey
	// service is the one that aBackend stands for.
	service string
	// fromEnd is how many of the route's rules come after that of aPath.
	fromEnd int
	// toHTTPS is set if that rule only sends its clients on to HTTPS.
	toHTTPS bool
}

// neighbour is a route without its rules, which are most of its size.
type neighbour struct {
	routeObject
	matches []match
}

func (n *neighbour) UnmarshalJSON(object []byte) error {
	err := json.Unmarshal(object, &n.routeObject)
	n.matches, n.Spec.Rules = n.routeObject.matches(), nil
	return err
}

type matcher struct {
	*neighbour
	match
}

// index holds routes by their keys.
type index map[matchKey][]matcher

func indexOf(neighbours ...*neighbour) index {
	all := index{}
	for _, n := range neighbours {
		for _, h := range n.matches {
			all[h.matchKey] = append(all[h.matchKey], matcher{n, h})
		}
	}
	return all
}

func (o *routeObject) matches() (all []match) {
	for _, name := range o.Spec.Hostnames {
		if len(o.Spec.Rules) > 0 && o.Spec.Rules[0].Matches == nil { // an HTTPRoute's are filled in
			all = append(all, match{matchKey: matchKey{aServerName, string(name)}})
		}
	}
	for i, rule := range o.Spec.Rules {
		for _, m := range rule.Matches {
			kind, path := value(value(m.Path).Type), value(value(m.Path).Value)
			if kind == gatewayv1.PathMatchPathPrefix {
				path = strings.TrimSuffix(path, "/")
			}
			if m.Method == nil && m.Headers == nil && m.QueryParams == nil && !strings.HasPrefix(path, probe.Prefix) {
				all = append(all, match{matchKey: matchKey{aPath, string(kind) + " " + path}, fromEnd: len(o.Spec.Rules) - 1 - i, toHTTPS: redirectsToHTTPS(rule)})
			}
		}
		for _, ref := range rule.BackendRefs {
			service := fmt.Sprint(cmp.Or(string(value(ref.Namespace)), o.Metadata.Namespace), "/", ref.Name)
			words := strings.FieldsFunc(service, func(c rune) bool { return c == '-' || c == '/' })
			all = append(all, match{matchKey: matchKey{aBackend, fmt.Sprint(strings.Join(words, "-"), "-", value(ref.Port))}, service: service})
		}
	}
	return all
}

// wanted returns a revision's object, as far as it may compete with others.
func (c *Config) wanted(rev *record.Revision) *routeObject {
	rec := &record.Record{Namespace: rev.Route.Namespace, ID: rev.Route.Identity().ID(), Active: rev}
	o := &routeObject{Spec: spec{Hostnames: hostnames(rev.Route.Host, rev.Hostname), Rules: []rule{{BackendRefs: weighted(rec, rev.Backends...)}}}}
	if o.Metadata.Namespace, o.Metadata.Name = rec.Namespace, rec.Name(); rev.Route.Protocol == route.HTTP {
		o.Spec.Rules = c.httpRules(rec)
	}
	return o
}

// neighbourhood is the listings that may hold a route's rivals.
type neighbourhood []index

// rivalry returns how another route competes with ours for a host's requests on some listeners, or nil. Before a write, mayMoveFrom
// is set. It then passes over what the stored route has already, and over a copy in such a namespace, which may be about to move.
func (n neighbourhood) rivalry(state State, listeners []Listener, host string, ours *routeObject, mayMoveFrom func(namespace string) bool) error {
	beforeWrite := mayMoveFrom != nil
	isCopy := func(h matcher) bool { return h.Metadata.Name == ours.Metadata.Name }
	isOurs := func(h matcher) bool { return isCopy(h) && h.Metadata.Namespace == ours.Metadata.Namespace }
	for _, mine := range ours.matches() {
		var matchers []matcher
		for _, listing := range n {
			matchers = append(matchers, listing[mine.matchKey]...)
		}
		for _, l := range listeners {
			stored := func(h matcher) bool {
				return isOurs(h) && h.attaches(state, l) && (h.kind != aPath || slices.Equal(h.Spec.Hostnames, ours.Spec.Hostnames))
			}
			if beforeWrite && slices.ContainsFunc(matchers, stored) {
				continue
			}
			for _, h := range matchers {
				switch name := h.name(); {
				case isOurs(h), beforeWrite && isCopy(h) && mayMoveFrom(h.Metadata.Namespace), !h.attaches(state, l):
				case h.kind == aBackend && h.service != mine.service:
					return fmt.Errorf("the route %s leads to a Service whose namespace and name run together as those of %s do, "+
						"and a Gateway may take one for the other; use a selector, or rename the Service", name, mine.service)
				case h.kind == aServerName || (h.kind == aPath && ties(h.ranks(l, host, h.match), ours.ranks(l, host, mine))):
					return fmt.Errorf("the route %s matches the same requests on listener %q, so that either may get them; remove one of the two", name, l.Name)
				}
			}
		}
	}
	return nil
}

// attaches counts a route on which the controller has yet to speak.
func (o *routeObject) attaches(state State, l Listener) bool {
	return l.admits(o.Metadata.Namespace, state.Namespace) && o.verdict(state.Ref).refusal == nil &&
		slices.ContainsFunc(o.Spec.ParentRefs, func(ref gatewayv1.ParentReference) bool {
			return o.names(ref, state.Ref) && selects(ref, l)
		})
}

func selects(ref gatewayv1.ParentReference, l Listener) bool {
	return cmp.Or(value(ref.SectionName), l.Name) == l.Name && cmp.Or(value(ref.Port), l.Port) == l.Port
}

// ranks returns how a route ranks for a host among others of the same path, or nothing if it does not take that host. The first
// is by the specification: the length of the hostname that matches. The second is Traefik's: that of the longest, plus the rules that follow.
func (o *routeObject) ranks(l Listener, host string, h match) []int {
	matching, longest, takes := len(l.hostname()), len(l.hostname()), len(o.Spec.Hostnames) == 0
	for _, name := range o.Spec.Hostnames {
		if longest = max(longest, len(name)); covers(string(name), host) {
			matching, takes = max(matching, len(name)), true
		}
	}
	if !takes {
		return nil
	}
	return []int{matching, longest + h.fromEnd}
}

func ties(a, b []int) bool { return a != nil && b != nil && (a[0] == b[0] || a[1] == b[1]) }
