package gatewayapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// Traffic shows who has a request now, but not that it will stay so. Gateway API gives a tie to the
// older route, but an implementation may break it anew at every change. So ties are looked for in the objects.

// stake is something that a route has, and that must be no other's.
type stake struct {
	kind stakeKind
	text string
}

type stakeKind int

const (
	aPath stakeKind = iota
	aServerName
	// aBackend is a Service's namespace, name and port, joined by hyphens. Some implementations keep one backend for each.
	aBackend
)

// holder is a route with a stake. service tells apart the Services that are one aBackend.
type holder struct {
	*routeObject
	service string
}

// index holds routes by their stakes.
type index map[stake][]holder

func indexOf(objects []*routeObject) index {
	all := index{}
	for _, o := range objects {
		o.eachStake(func(s stake, service string) { all[s] = append(all[s], holder{o, service}) })
	}
	return all
}

func (o *routeObject) eachStake(visit func(s stake, service string)) {
	for _, name := range o.Spec.Hostnames {
		if len(o.Spec.Rules) > 0 && o.Spec.Rules[0].Matches == nil { // an HTTPRoute's are filled in
			visit(stake{aServerName, string(name)}, "")
		}
	}
	for _, rule := range o.Spec.Rules {
		for _, m := range rule.Matches {
			kind, path := value(value(m.Path).Type), value(value(m.Path).Value)
			if kind == gatewayv1.PathMatchPathPrefix {
				path = strings.TrimSuffix(path, "/")
			}
			if m.Method == nil && m.Headers == nil && m.QueryParams == nil && !strings.HasPrefix(path, trialPrefix) {
				visit(stake{aPath, string(kind) + " " + path}, "")
			}
		}
		for _, ref := range rule.BackendRefs {
			service := fmt.Sprint(cmp.Or(string(value(ref.Namespace)), o.Metadata.Namespace), "/", ref.Name)
			words := strings.FieldsFunc(service, func(c rune) bool { return c == '-' || c == '/' })
			visit(stake{aBackend, fmt.Sprint(strings.Join(words, "-"), "-", value(ref.Port))}, service)
		}
	}
}

// wanted returns the part of a revision's object that takes its traffic.
func (r Renderer) wanted(rev *kube.Revision) *routeObject {
	rec := &kube.Record{Namespace: rev.Route.Namespace, ID: rev.Route.Identity().ID()}
	o := &routeObject{Spec: spec{Hostnames: hostnames(rev.Route.Host), Rules: []rule{{BackendRefs: weighted(rec, rev.Backends...)}}}}
	if o.Metadata.Namespace, o.Metadata.Name = rec.Namespace, rec.Name(); rev.Route.Protocol == route.HTTP {
		o.Spec.Rules = r.ownRules(rec, rev)
	}
	return o
}

// neighbourhood is the listings that may hold a route's rivals.
type neighbourhood []index

// rivalry returns how another route competes with ours for a host's requests on some listeners, or nil. Before a
// write, it passes over what the stored route has already, and over a copy in another namespace, which may be about to move.
func (n neighbourhood) rivalry(edge Edge, listeners []Listener, host string, ours *routeObject, beforeWrite bool) (err error) {
	ours.eachStake(func(s stake, service string) {
		var holders []holder
		for _, listing := range n {
			holders = append(holders, listing[s]...)
		}
		sameName := func(h holder) bool { return h.Metadata.Name == ours.Metadata.Name }
		self := func(h holder) bool { return sameName(h) && h.Metadata.Namespace == ours.Metadata.Namespace }
		if beforeWrite && slices.ContainsFunc(holders, sameName) {
			return
		}
		for _, h := range slices.DeleteFunc(holders, self) {
			name := h.Metadata.Namespace + "/" + h.Metadata.Name
			for _, l := range listeners {
				switch {
				case !h.attaches(edge, l):
				case s.kind == aBackend && h.service != service:
					err = fmt.Errorf("the route %s leads to a Service whose namespace and name run together as those of %s do, "+
						"and a Gateway may take one for the other; use a selector, or rename the Service", name, service)
				case s.kind == aServerName || (s.kind == aPath && h.specificity(l, host) == ours.specificity(l, host)):
					err = fmt.Errorf("the route %s matches the same requests on listener %q, so that either may get them; remove one of the two", name, l.Name)
				}
			}
		}
	})
	return err
}

// attaches counts a route on which the controller has yet to speak.
func (o *routeObject) attaches(edge Edge, l Listener) bool {
	return l.admits(o.Metadata.Namespace, edge.Namespace) && o.verdict(edge.Gateway).refusal == nil &&
		slices.ContainsFunc(o.Spec.ParentRefs, func(ref gatewayv1.ParentReference) bool {
			return o.names(ref, edge.Gateway) && cmp.Or(value(ref.SectionName), l.Name) == l.Name && cmp.Or(value(ref.Port), l.Port) == l.Port
		})
}

// specificity is the length of the hostname by which a route takes a host on a listener, or -1 if it does not.
func (o *routeObject) specificity(l Listener, host string) int {
	if len(o.Spec.Hostnames) == 0 {
		return len(l.hostname())
	}
	longest := -1
	for _, name := range o.Spec.Hostnames {
		if covers(string(name), host) {
			longest = max(longest, len(name), len(l.hostname()))
		}
	}
	return longest
}
