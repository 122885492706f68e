package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// Nothing in an answer tells someone else's HTTPRoute from another. But a replica that serves a sentinel, written once
// the route had its endpoints, has read both. The objects then show whether another route comes first.

func (c *check) servesObject(e probe.ServesObject) probe.Check {
	var o routeObject
	if err := json.Unmarshal(e.Object, &o); err != nil {
		return probe.Failing(probe.Unfit(fmt.Errorf("was not asked, since the object cannot be read: %w", err)))
	}
	var parents []*check
	var skipped route.Warnings
	for _, g := range o.gateways() {
		if c.Gateway.Name == "" {
			own := *c
			own.proxy = &proxy{Config: &Config{Class: c.Class, Gateway: g, OthersSeeRivals: c.OthersSeeRivals}, client: c.client}
			parents = append(parents, &own)
		} else if g.String() == c.Gateway.String() {
			parents = append(parents, c)
		} else {
			skipped = skipped.With(fmt.Sprintf("the Gateway %s was not asked, since it is not that of class %s", g, c.Name))
		}
	}
	if parents == nil {
		return probe.Failing(probe.Unfit(fmt.Errorf("was not asked, since the route's parentRefs name no Gateway of class %s", c.Name)))
	}
	return parents[0].steady(nil, func(ctx context.Context, pod probe.Replica, _ bool) (seen probe.Seen, err error) {
		seen.Warnings = skipped
		for i := 0; i < len(parents) && err == nil; i++ {
			var more route.Warnings
			more, err = parents[i].examineObject(ctx, &o, e.MayRead, pod)
			seen.Warnings = seen.Warnings.With(more...)
		}
		return seen, err
	})
}

// gateways returns those that a route names, each once.
func (o *routeObject) gateways() (all []Ref) {
	for _, ref := range o.Spec.ParentRefs {
		if g := (Ref{Namespace: cmp.Or(string(value(ref.Namespace)), o.Metadata.Namespace), Name: string(ref.Name)}); o.names(ref, g) && !slices.Contains(all, g) {
			all = append(all, g)
		}
	}
	return all
}

func (c *check) examineObject(ctx context.Context, o *routeObject, mayRead func(string) bool, pod probe.Replica) (route.Warnings, error) {
	state, err := c.state(ctx)
	if err == nil && state.Object == nil {
		err = fmt.Errorf("the Gateway %s does not exist", state.Ref)
	}
	if err != nil {
		return nil, unfitIfForbidden(fmt.Errorf("was not asked: %w", err))
	}
	server, warnings, err := c.serverOf(ctx, o, mayRead)
	if err = cmp.Or(c.checkStatus(ctx, o), err); err != nil {
		return nil, err
	}
	state.Listener = "" // the route is not the class's
	arrivals := o.arrivals(state)
	if arrivals == nil {
		return nil, errors.New("has no listener that takes the route's hosts from its namespace")
	}
	redirecting, err := c.showsOnEach(ctx, o, arrivals, state, pod, server)
	if err != nil {
		return nil, err
	}
	warnings = warnings.With(redirecting...).With(o.unattached(state.Ref, arrivals)...)
	if c.OthersSeeRivals {
		return warnings, nil
	}
	others, err := c.allRoutes(ctx)
	if err != nil {
		return nil, err
	}
	more, err := o.shadow(state, arrivals, others)
	return warnings.With(more...), err
}

func (c *check) allRoutes(ctx context.Context) ([]*routeObject, error) {
	all, err := probe.Reread(c.memory, "all routes", func() ([]*routeObject, error) {
		return fair.Shared(ctx, c.client.Readings, "list whole routes", "", func(ctx context.Context) ([]*routeObject, error) {
			return kube.ListReadable[routeObject](ctx, c.client, HTTPRoutes, "", kube.Query{Cached: true})
		})
	})
	if err != nil {
		return nil, unfitIfForbidden(fmt.Errorf("has the route, but liveroute %w", probe.ListingNeighbours(err)))
	}
	return all, nil
}

func unfitIfForbidden(err error) error {
	if apierrors.IsForbidden(err) {
		return probe.Unfit(err)
	}
	return err
}

// showsOnEach asks for a sentinel on each listener of a route. One that only redirects its clients is passed over, unless all do.
func (c *check) showsOnEach(ctx context.Context, o *routeObject, arrivals []arrival, state State, pod probe.Replica, server record.Backend) (warnings route.Warnings, fault error) {
	listeners := slices.CompactFunc(slices.Clone(arrivals), func(a, b arrival) bool { return a.Name == b.Name })
	for _, at := range listeners { // all, so that their sentinels share the proxy's throttle
		sentinel, err := c.sentinel(ctx, o.Metadata.Namespace, "", at.Listener, [2]string{state.String(), o.name()}, server)
		if err != nil {
			return nil, err
		}
		err = c.shows(ctx, place{at.Listener, state, pod}, sentinel)
		if away := (turnedAway{}); errors.As(err, &away) && away.status/100 == 3 && len(warnings) < len(listeners)-1 {
			warnings = warnings.With(fmt.Sprintf("the listener %q redirects its clients", at.Name))
		} else if err != nil && fault == nil {
			fault = fmt.Errorf("has not shown that it has read the latest objects on listener %q: it %s", at.Name, err.Error())
		}
	}
	return warnings, fault
}

// unattached warns of each reference to a Gateway that brings the route no request.
func (o *routeObject) unattached(g Ref, arrivals []arrival) (warnings route.Warnings) {
	for i, ref := range o.Spec.ParentRefs {
		if o.names(ref, g) && !slices.ContainsFunc(arrivals, func(at arrival) bool { return selects(ref, at.Listener) }) {
			warnings = warnings.With(fmt.Sprintf("parentRef %d names no listener that takes the route", i+1))
		}
	}
	return warnings
}

// checkStatus passes on what the controller has against the route. Its consent alone is no evidence.
func (c *check) checkStatus(ctx context.Context, o *routeObject) error {
	status, err := probe.Reread(c.memory, "status for "+c.Gateway.String(), func() (verdict, error) {
		var now routeObject
		_, err := c.Store.Get(ctx, HTTPRoutes, o.Metadata.Namespace, o.Metadata.Name, &now)
		return now.verdict(c.Gateway), err
	})
	switch {
	case err != nil:
		return fmt.Errorf("was not asked: %w", err)
	case cmp.Or(status.refusal, status.badReference) != nil || status.partly:
		return fmt.Errorf("does not serve all of the route: in its status, %s", strings.Join(status.remarks, "; "))
	case !status.accepted:
		return errors.New("does not have the route yet: its controller has not accepted it as it is now")
	}
	return nil
}

// serverOf returns one of a route's servers, once each of its Services has any.
func (c *check) serverOf(ctx context.Context, o *routeObject, mayRead func(string) bool) (server record.Backend, warnings route.Warnings, _ error) {
	server = noBackend
	for _, rule := range o.Spec.Rules {
		for _, ref := range rule.BackendRefs {
			namespace, port := cmp.Or(string(value(ref.Namespace)), o.Metadata.Namespace), intstr.FromInt32(value(ref.Port))
			if ref.Weight != nil && *ref.Weight == 0 {
				continue
			}
			unchecked := probe.EndpointsUnchecked(string(value(ref.Kind)), namespace, string(ref.Name))
			if string(value(ref.Kind)) != kube.Services.Kind || !mayRead(namespace) {
				warnings = warnings.With(unchecked)
				continue
			}
			servers, err := probe.Reread(c.memory, fmt.Sprint(namespace, "/", ref.Name, ":", port.IntVal), func() (kube.Servers, error) {
				return c.Store.ServersOfService(ctx, namespace, string(ref.Name), port)
			})
			switch {
			case apierrors.IsForbidden(err):
				warnings = warnings.With(unchecked)
			case err != nil:
				return server, nil, fmt.Errorf("was not asked: %w", err)
			case servers.Ready() == 0:
				return server, nil, fmt.Errorf("has no server: Service %s does not exist, or has no ready endpoints on port %d", ref.Name, port.IntVal)
			}
			for address, ready := range servers {
				if at, err := netip.ParseAddrPort(address); err == nil && ready {
					server = record.Backend{IP: at.Addr().String(), Port: int(at.Port()), Weight: 1, Scheme: c.schemeOf(ctx, namespace, string(ref.Name), port)}
					break
				}
			}
		}
	}
	return server, warnings, nil
}

// schemeOf returns h2c if a Service's port asks for it, since its servers may speak nothing else.
func (c *check) schemeOf(ctx context.Context, namespace, name string, port intstr.IntOrString) (scheme string) {
	scheme, _ = probe.Reread(c.memory, fmt.Sprint("scheme of ", namespace, "/", name, ":", port.IntVal), func() (string, error) {
		service, err := c.Store.Service(ctx, namespace, name)
		if service != nil {
			if listed, _ := kube.PortOf(service, port); value(listed.AppProtocol) == kube.H2C {
				return "h2c", nil
			}
		}
		return "", err
	})
	return scheme
}
