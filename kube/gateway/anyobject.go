package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"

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
	for _, g := range o.gateways() {
		if c.Gateway.Name == "" {
			own := *c
			own.proxy = &proxy{Config: &Config{Class: c.Class, Gateway: g, OthersSeeRivals: c.OthersSeeRivals}, client: c.client}
			parents = append(parents, &own)
		} else if g.String() == c.Gateway.String() {
			parents = append(parents, c)
		}
	}
	if parents == nil {
		return probe.Failing(probe.Unfit(fmt.Errorf("was not asked, since the route's parentRefs name no Gateway of class %s", c.Name)))
	}
	return probe.Polling(func(ctx context.Context, pod probe.Replica, _ bool) (seen probe.Seen, err error) {
		for i := 0; i < len(parents) && err == nil; i++ {
			var more route.Warnings
			more, err = parents[i].examineObject(ctx, &o, pod)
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

func (c *check) examineObject(ctx context.Context, o *routeObject, pod probe.Replica) (route.Warnings, error) {
	state, err := c.state(ctx)
	if err == nil && state.Object == nil {
		err = fmt.Errorf("the Gateway %s does not exist", state.Ref)
	}
	if err != nil {
		return nil, fmt.Errorf("was not asked: %w", err)
	}
	server, warnings, err := c.serverOf(ctx, o)
	if err = cmp.Or(c.checkStatus(ctx, o), err); err != nil {
		return nil, err
	}
	state.Listener = "" // the route is not the class's
	arrivals := o.arrivals(state)
	if arrivals == nil {
		return nil, errors.New("has no listener that takes the route's hosts from its namespace")
	}
	l := arrivals[0].Listener
	sentinel, err := c.sentinel(ctx, o.Metadata.Namespace, "", l, [2]string{state.String(), o.name()}, server)
	if err != nil {
		return nil, err
	}
	if err := c.shows(ctx, place{l, state, pod}, sentinel); err != nil {
		return nil, fmt.Errorf("has not shown that it has read the latest objects: it %s", err.Error())
	}
	if c.OthersSeeRivals {
		return warnings, nil
	}
	others, err := probe.Reread(c.memory, "all routes", func() ([]*routeObject, error) {
		return fair.Shared(ctx, c.client.Readings, "list whole routes", "", func(ctx context.Context) ([]*routeObject, error) {
			return kube.ListReadable[routeObject](ctx, c.client, HTTPRoutes, "", kube.Query{Cached: true})
		})
	})
	if err != nil {
		return nil, fmt.Errorf("has the route, but liveroute %w", probe.ListingNeighbours(err))
	}
	more, err := o.shadow(state, arrivals, others)
	return warnings.With(more...), err
}

// checkStatus passes on what the controller has against the route. Its consent alone is no evidence.
func (c *check) checkStatus(ctx context.Context, o *routeObject) error {
	status, err := probe.Reread(c.memory, "status for "+c.Gateway.String(), func() (verdict, error) {
		var now routeObject
		_, err := c.Store.Get(ctx, HTTPRoutes, o.Metadata.Namespace, o.Metadata.Name, &now)
		return now.verdict(c.Gateway), err
	})
	switch against := cmp.Or(status.refusal, status.badReference); {
	case err != nil:
		return fmt.Errorf("was not asked: %w", err)
	case against != nil:
		return fmt.Errorf("does not serve all of the route: in its status, %s", describeCondition(against))
	case !status.accepted:
		return errors.New("does not have the route yet: its controller has not accepted it as it is now")
	}
	return nil
}

// serverOf returns one of a route's servers, once each of its Services has any.
func (c *check) serverOf(ctx context.Context, o *routeObject) (server record.Backend, warnings route.Warnings, _ error) {
	server = noBackend
	for _, rule := range o.Spec.Rules {
		for _, ref := range rule.BackendRefs {
			namespace, port := cmp.Or(string(value(ref.Namespace)), o.Metadata.Namespace), intstr.FromInt32(value(ref.Port))
			if ref.Weight != nil && *ref.Weight == 0 {
				continue
			}
			servers, err := probe.Reread(c.memory, fmt.Sprint(namespace, "/", ref.Name, ":", port.IntVal), func() (kube.Servers, error) {
				return c.Store.ServersOfService(ctx, namespace, string(ref.Name), port)
			})
			switch {
			case string(value(ref.Kind)) != kube.Services.Kind || apierrors.IsForbidden(err):
				warnings = warnings.With(fmt.Sprintf("the endpoints of %s %s/%s were not checked, since liveroute cannot read them", value(ref.Kind), namespace, ref.Name))
			case err != nil:
				return server, nil, fmt.Errorf("was not asked: %w", err)
			case servers.Ready() == 0:
				return server, nil, fmt.Errorf("has no server: Service %s does not exist, or has no ready endpoints on port %d", ref.Name, port.IntVal)
			}
			for address, ready := range servers {
				if at, err := netip.ParseAddrPort(address); err == nil && ready {
					server = record.Backend{IP: at.Addr().String(), Port: int(at.Port()), Weight: 1}
				}
			}
		}
	}
	return server, warnings, nil
}
