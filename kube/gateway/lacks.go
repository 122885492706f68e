package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

var (
	errStillServed = errors.New("still serves the route")
	errBehind      = errors.New("has not shown that it has read the delete")
	// errTurnedAway says that a listener refuses the sentinel, and so has none of the namespace's routes.
	errTurnedAway = errors.New("takes no route from the namespace")
)

// holds returns the test that a replica shows a record's badge. Once it no longer does, it has read the delete.
func (c *check) holds(rec *record.Record) probe.Check {
	if rec.Active.Route.Protocol != route.HTTP {
		return probe.Failing(probe.Hopeless(probe.ErrNoEvidence))
	}
	return probe.Polling(func(ctx context.Context, pod probe.Replica, _ bool) (probe.Seen, error) {
		tag, err := c.tagShown(ctx, pod, rec.Active.Route, badgePath(rec.Tenant, rec))
		if tag == rec.Active.Tag() {
			return probe.Seen{By: route.ByTraffic}, nil
		}
		return probe.Seen{}, cmp.Or(err, probe.ErrNoEvidence)
	})
}

// tagShown returns the active revision that a replica names in a route's badge, if it has one. With an error, that is not known.
func (c *check) tagShown(ctx context.Context, pod probe.Replica, r route.Route, path string) (tag string, fault error) {
	state, err := c.state(ctx)
	base, _ := c.BaseURL(ctx, r)
	client := probe.ClientOf(base, r.Host)
	for _, l := range state.arrivals(r, client) {
		answer, _, err := askBadge(ctx, c.Visit(state.Port(pod, l), client.Host), l, r.Host == "", path)
		if tag, _ = tagsIn(answer); tag != "" {
			return tag, nil
		}
		if fault = cmp.Or(fault, err); answer.Status == http.StatusTooManyRequests {
			fault = probe.ErrNoEvidence
		}
	}
	return "", cmp.Or(err, fault)
}

// lacks returns the test that a replica has read the delete of a route. It needs a sentinel unless the route's own badge can tell.
func (c *check) lacks(e probe.Lacks) probe.Check {
	protocol, known := route.ProtocolOf(e.Record.ID), e.Last.Status.Revision != ""
	return c.steady(nil, func(ctx context.Context, pod probe.Replica, thorough bool) (probe.Seen, error) {
		seen := probe.Seen{By: route.ByTraffic}
		state, err := c.state(ctx)
		if err != nil {
			return seen, fmt.Errorf("was not asked: %w", err)
		}
		listeners := slices.DeleteFunc(state.Listeners(protocol, e.Record.Namespace), func(l Listener) bool {
			return (e.Last.Host != "" && !covers(l.hostname(), e.Last.Host)) || (protocol != route.HTTP && l.takesOneName())
		})
		gone := &record.Record{Namespace: cmp.Or(e.Last.Namespace, e.Record.Namespace), ID: e.Record.ID}
		stillServes := func() (bool, error) {
			if protocol != route.HTTP {
				return slices.ContainsFunc(listeners, func(l Listener) bool { return stillPassesThrough(ctx, place{l, state, pod}, e.Last) }), nil
			}
			tag, err := c.tagShown(ctx, pod, e.Last.Route, badgePath(e.Tenant, gone))
			return tag != "", err
		}
		if e.Held {
			if serves, err := stillServes(); serves {
				return seen, errStillServed
			} else if err == nil { // or else whatever has the path now may be slow
				return seen, nil
			}
		}
		if err := c.caughtUp(ctx, state, pod, listeners, e.Record.Namespace, thorough); err != nil || !known || e.Held {
			return seen, err
		}
		// Gateway API does not promise that a replica takes changes in order.
		if serves, _ := stillServes(); serves {
			return seen, errStillServed
		}
		return seen, nil
	})
}

// caughtUp asks for a sentinel until one listener shows it. Those with TLS come first, since a plain one may only redirect to them.
func (c *check) caughtUp(ctx context.Context, state State, pod probe.Replica, listeners []Listener, namespace string, thorough bool) (fault error) {
	secure := slices.DeleteFunc(slices.Clone(listeners), func(l Listener) bool { return !l.secure() })
	plain := slices.DeleteFunc(slices.Clone(listeners), Listener.secure)
	for _, l := range slices.Concat(secure, plain) {
		read := c.readHTTPRoutes
		if l.Protocol == gatewayv1.TLSProtocolType {
			read = c.readTLSRoutes
		}
		switch err := read(ctx, place{l, state, pod}, namespace, thorough); {
		case err == nil:
			return nil
		case errors.Is(err, errTurnedAway):
		case !thorough:
			return err
		default:
			fault = cmp.Or(fault, err)
		}
	}
	return fault
}

func (c *check) readHTTPRoutes(ctx context.Context, at place, namespace string, thorough bool) error {
	sentinel, err := c.sentinel(ctx, namespace, "", at.Listener, HTTPRoutes, noBackend)
	if err != nil {
		return err
	}
	switch err = c.shows(ctx, at, sentinel); {
	case err == nil:
		return nil
	case thorough && c.recallStatus(ctx, sentinel, false).refusal != nil:
		return errTurnedAway
	}
	return fmt.Errorf("%w: it %s", errBehind, err.Error())
}

// readTLSRoutes relies on a Gateway hanging up on a TLSRoute whose Service does not exist. If it
// hangs up on unknown names too, its controller's word on the sentinel has to do.
func (c *check) readTLSRoutes(ctx context.Context, at place, namespace string, thorough bool) error {
	sentinel, err := c.sentinel(ctx, namespace, "", at.Listener, TLSRoutes, noBackend)
	if err != nil {
		return err
	}
	unknown, unknownErr := at.greet(ctx, at.AnyHost("unknown"))
	shown, err := at.greet(ctx, sentinel.Active.Route.Host)
	switch err = cmp.Or(err, unknownErr); {
	case err != nil:
		return fmt.Errorf("has the listener %q, which %w", at.Name, err)
	case shown == probe.HungUp && unknown != probe.HungUp:
		return nil
	case !thorough && unknown != probe.HungUp:
		return errBehind
	}
	switch status := c.recallStatus(ctx, sentinel, false); {
	case status.refusal != nil:
		return errTurnedAway
	case status.accepted && unknown == probe.HungUp:
		return nil
	}
	return errBehind
}

// stillPassesThrough can tell only where unknown names are all answered alike.
func stillPassesThrough(ctx context.Context, at place, last route.Result) bool {
	var greetings [3]probe.Greeting
	for i, label := range []string{"unknown-0", record.TagOf(last.Status.Revision), "unknown-1"} {
		greetings[i], _ = at.greet(ctx, below(last.Host, label))
	}
	return greetings[0] == greetings[2] && greetings[1] != greetings[0]
}

func (p place) greet(ctx context.Context, serverName string) (probe.Greeting, error) {
	return p.port().Greet(ctx, probe.AnswerTime, serverName, "")
}
