package kube

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"strconv"

	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/traefik"
)

// Foreign is the first route of an IngressRoute or IngressRouteTCP that someone else wrote.
type Foreign struct {
	Router traefik.Router
	// Host and Path are read from its rule, where that has them.
	Host, Path string
	// Revision changes with the object's spec, and never repeats.
	Revision string
}

var (
	hostInRule = regexp.MustCompile("Host(?:SNI)?\\([`\"]([^`\"]+)")
	pathInRule = regexp.MustCompile("PathPrefix\\([`\"]([^`\"]+)")
)

// Foreign reads someone else's route, or returns nil if there is no such object.
func (c *Client) Foreign(ctx context.Context, tcp bool, namespace, name string) (*Foreign, error) {
	res := IngressRoutes
	if tcp {
		res = IngressRouteTCPs
	}
	var object traefikv1.IngressRoute // the fields read here are spelled alike in both kinds
	if ok, err := c.Get(ctx, res, namespace, name, &object); !ok || object.DeletionTimestamp != nil {
		return nil, err
	}
	if len(object.Spec.Routes) == 0 || len(object.Spec.Routes[0].Services) == 0 {
		return nil, route.Invalid.Errorf("%s %s has no route to a Service", res.Kind, name)
	}
	rule := object.Spec.Routes[0]
	f := &Foreign{
		Revision: digest(string(object.UID), strconv.FormatInt(object.Generation, 10))[:16],
		Router: traefik.Router{
			TCP: tcp, Namespace: namespace, Name: name, Rule: rule.Match, Priority: rule.Priority,
			EntryPoints: object.Spec.EntryPoints, Middlewares: len(rule.Middlewares),
		},
	}
	if match := hostInRule.FindStringSubmatch(rule.Match); match != nil {
		f.Host, f.Router.Host = match[1], match[1]
	}
	if match := pathInRule.FindStringSubmatch(rule.Match); match != nil {
		f.Path = (&url.URL{Path: match[1]}).EscapedPath()
	}
	for _, s := range rule.Services {
		b := traefik.Backend{Service: s.Name, Weight: 1, Endpoints: c.endpointsOf(namespace, s.Name, s.Port)}
		if s.Weight != nil {
			b.Weight = *s.Weight
		}
		if !tcp {
			b.Scheme = cmp.Or(s.Scheme, "http")
		}
		f.Router.Backends = append(f.Router.Backends, b)
	}
	return f, nil
}
