package traefik

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"slices"
	"strconv"

	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

var (
	hostInRule = regexp.MustCompile("Host(?:SNI)?\\([`\"]([^`\"]+)")
	pathInRule = regexp.MustCompile("PathPrefix\\([`\"]([^`\"]+)")
)

// foreign is the Detail of a probe.Foreign.
type foreign struct {
	router wantedRouter
	// record stands in for the object, with its backends.
	record *record.Record
}

// Foreign reads an IngressRoute or IngressRouteTCP.
func (p *byAPI) Foreign(ctx context.Context, name probe.ObjectName) (*probe.Foreign, error) {
	res := kinds.Of(name.Protocol)
	var object traefikv1.IngressRoute // the fields read here are spelled alike in both kinds
	if ok, err := p.store.Get(ctx, res, name.Namespace, name.Name, &object); !ok || object.DeletionTimestamp != nil {
		return nil, err
	}
	if len(object.Spec.Routes) == 0 || len(object.Spec.Routes[0].Services) == 0 {
		return nil, route.Invalid.Errorf("%s %s has no route to a Service", res.Kind, name.Name)
	}
	rule := object.Spec.Routes[0]
	f := &probe.Foreign{Revision: kube.Digest(string(object.UID), strconv.FormatInt(object.Generation, 10))[:16]}
	if match := hostInRule.FindStringSubmatch(rule.Match); match != nil {
		f.Host = match[1]
	}
	if match := pathInRule.FindStringSubmatch(rule.Match); match != nil {
		f.Path = (&url.URL{Path: match[1]}).EscapedPath()
	}
	router := wantedRouter{
		tcp: name.Protocol != route.HTTP, namespace: name.Namespace, name: name.Name, rule: rule.Match, priority: rule.Priority,
		entryPoints: object.Spec.EntryPoints, middlewares: len(rule.Middlewares), host: f.Host,
	}
	rev := &record.Revision{}
	for _, s := range rule.Services {
		b := record.Backend{Service: s.Name, Port: int(s.Port.IntVal), PortName: s.Port.StrVal, Weight: 1}
		if s.Weight != nil {
			b.Weight = *s.Weight
		}
		if !router.tcp {
			b.Scheme = cmp.Or(s.Scheme, "http")
		}
		rev.Backends = append(rev.Backends, b)
	}
	if !router.tcp {
		f.Reach = p.reachOfForeign(ctx, object.Spec)
	}
	f.Detail = foreign{router, &record.Record{Namespace: name.Namespace, Active: rev}}
	return f, nil
}

// reachOfForeign leaves the URL as the settings imply it where no replica answers, which the confirmation then tells.
func (p *byAPI) reachOfForeign(ctx context.Context, spec traefikv1.IngressRouteSpec) record.Reach {
	reach, _ := probe.FromAny(ctx, p.prober, func(ctx context.Context, r probe.Replica) (record.Reach, error) {
		entryPoints, err := p.api.EntryPoints(ctx, r)
		a, _ := p.approachTo(ctx, r, setupsOf(entryPoints))
		var serving []probe.Port
		for name, e := range a.entryPoints {
			tls := spec.TLS != nil || e.tls != nil
			if (slices.Contains(spec.EntryPoints, name) || (spec.EntryPoints == nil && name != "traefik")) && !e.turnsAway(tls, false) {
				serving = append(serving, probe.Port{Name: name, TLS: tls})
			}
		}
		return a.reachOf(route.Route{Protocol: route.HTTP}, serving), err
	})
	return reach
}

// Foreign refuses, since only the API can tell someone else's route from another.
func (*byTraffic) Foreign(context.Context, probe.ObjectName) (*probe.Foreign, error) {
	return nil, route.Invalid.Errorf("traffic cannot show a route that dask-gateway's controller wrote; the operator can set LIVEROUTE_CONFIRM=auto")
}
