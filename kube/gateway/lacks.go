package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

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

// lacks returns the test that a replica has read the delete of a route. Gateway API does not promise that
// a replica takes changes in order, so the deleted revision is asked for too, where it is known.
func (c *check) lacks(e probe.Lacks) probe.Check {
	protocol, namespace := route.ProtocolOf(e.Record.ID), e.Record.Namespace
	caughtUp, stillServes := c.readHTTPRoutes, stillServesHTTP
	if protocol != route.HTTP {
		caughtUp, stillServes = c.readTLSRoutes, stillPassesThrough
	}
	return probe.Polling(func(ctx context.Context, pod probe.Replica, thorough bool) (probe.Seen, error) {
		seen := probe.Seen{By: route.ByTraffic}
		state, err := c.state(ctx)
		if err != nil {
			return seen, fmt.Errorf("was not asked: %w", err)
		}
		listeners := slices.DeleteFunc(state.Listeners(protocol, namespace), func(l Listener) bool {
			return (e.Last.Host != "" && !covers(l.hostname(), e.Last.Host)) || (protocol != route.HTTP && l.takesOneName())
		})
		for _, l := range listeners { // one that shows its sentinel is enough
			if err := caughtUp(ctx, place{l, state, pod}, namespace, thorough); err == nil {
				break
			} else if !errors.Is(err, errTurnedAway) {
				return seen, err
			}
		}
		for _, l := range listeners {
			if e.Last.Status.Revision != "" && stillServes(ctx, place{l, state, pod}, e.Last) {
				return seen, errStillServed
			}
		}
		return seen, nil
	})
}

func (c *check) readHTTPRoutes(ctx context.Context, at place, namespace string, thorough bool) error {
	sentinel, err := c.sentinel(ctx, namespace, "", at.Listener, HTTPRoutes, noBackend)
	if err != nil {
		return err
	}
	switch err = c.shows(ctx, at, sentinel); {
	case err == nil:
		return nil
	case thorough && c.recallStatus(ctx, sentinel).refusal != nil:
		return errTurnedAway
	}
	return fmt.Errorf("%w: it %s", errBehind, err.Error())
}

// stillServesHTTP takes no answer for a no, since whatever has the path now may be slow, or down.
func stillServesHTTP(ctx context.Context, at place, last route.Result) bool {
	tag := record.TagOf(last.Status.Revision)
	answer, _ := (&probe.Visit{Port: at.port(), Host: cmp.Or(last.Host, at.AnyHost("deleted"))}).Ask(ctx, trialPath(tag, false, 0))
	return answer.Header.Get(probe.RevisionHeader) == tag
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
	switch status := c.recallStatus(ctx, sentinel); {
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
