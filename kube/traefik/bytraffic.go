package traefik

import (
	"context"
	"errors"
	"fmt"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// byTraffic is the probe.Proxy for a Traefik whose API is closed.
type byTraffic struct {
	*proxy
	// bare is the class as a sentinel has it: without the TLS and the middlewares that could hide it.
	bare *Config
	// secure holds, by the replicas, the entry points that serve TLS by themselves.
	secure fair.Cache[string, []string]
	// lastTLS holds the scheme that each entry point was last seen to have. It only spares some questions.
	lastTLS fair.Cache[string, bool]
}

func newByTraffic(shared *proxy) *byTraffic {
	bare := *shared.Config
	bare.TLS, bare.Middlewares = nil, nil
	return &byTraffic{proxy: shared, bare: &bare}
}

// Checks can show that a route is gone only with a sentinel.
func (p *byTraffic) Checks(confirmation *probe.Confirmation) func(probe.Expectation, *probe.Memory) probe.Check {
	return func(expectation probe.Expectation, memory *probe.Memory) probe.Check {
		switch e := expectation.(type) {
		case probe.Serves:
			return p.serves(newQuestions(confirmation, memory, p.Config, e.Record, e.Revision), e)
		case probe.Lacks:
			if e.IsDelete() { // all deletes are written by now, so one sentinel serves a namespace's
				return p.caughtUp(confirmation, memory, probe.ObjectName{Namespace: e.Record.Namespace, Protocol: route.ProtocolOf(e.Record.ID)})
			}
		case probe.LacksForeign:
			return p.caughtUp(confirmation, memory, probe.ObjectName(e))
		}
		return probe.Failing(probe.ErrNoEvidence)
	}
}

func (p *byTraffic) serves(x questions, e probe.Serves) probe.Check {
	if x.TrialRules != record.AllTrials {
		return probe.Failing(errors.New("was not asked, since the route was written to be confirmed by the API; a sweep or an add brings it up to date"))
	}
	return probe.Polling(func(ctx context.Context, r probe.Replica, thorough bool) (seen probe.Seen, err error) {
		examine := func() (probe.Seen, error) { return p.examine(ctx, x, r, e.Client, thorough) }
		if x.Route.Protocol == route.HTTP { // whose trial rules name their servers
			seen, err = examine()
		} else {
			seen, err = probe.WithCurrentServers(ctx, p.store, x.memory, e, examine, func(server record.Backend) (probe.Seen, error) {
				return p.showsServer(ctx, x, r, server)
			})
		}
		if err != nil && thorough && !probe.IsBlocked(err) {
			if vacant := x.checkEndpoints(ctx); vacant != nil {
				err = fmt.Errorf("has no server: %w", vacant)
			}
		}
		return seen, err
	})
}

// examine puts all of a revision's questions to one replica.
func (p *byTraffic) examine(ctx context.Context, x questions, r probe.Replica, client probe.Client, thorough bool) (probe.Seen, error) {
	seen := probe.Seen{By: route.ByTraffic}
	ports, err := portsOf(r, x.config.entryPointsOf(x.Revision))
	if err != nil {
		return seen, err
	}
	if x.Route.Protocol != route.HTTP {
		for i := 0; err == nil && i < len(ports); i++ {
			seen.HungUp, err = x.passthrough().Examine(ctx, ports[i], probe.AnswerTime)
		}
		return seen, withAdvice(err)
	}
	if ports, err = p.withSchemes(ctx, x, ports, client, thorough); err != nil || record.IsSentinel(x.rec.ID) {
		return seen, withAdvice(err)
	}
	visits := x.Visits(ports, client)
	if err = onEach(ctx, visits, x.servers); err == nil && !x.staged {
		if err = onEach(ctx, visits, x.reached); err == nil {
			err = onEach(ctx, visits, x.unrivalled)
		}
	}
	if errors.As(err, new(probe.Astray)) {
		err = probe.Blocked(fmt.Errorf("has the route, but %w", err))
	}
	if seen.Warnings = x.warnings(visits[0]); err != nil {
		return seen, err
	}
	return x.askBackends(ctx, visits, seen)
}

// showsServer asks a replica for a sentinel that passes connections through to one of a route's servers.
func (p *byTraffic) showsServer(ctx context.Context, x questions, replica probe.Replica, server record.Backend) (probe.Seen, error) {
	r := route.Route{Protocol: route.Passthrough, Namespace: x.rec.Namespace, Host: probe.ServerName(record.NewSentinelID(route.Passthrough))}
	want := record.Revision{Route: r, Backends: []record.Backend{server}, TrialRules: record.AllTrials, Priority: x.Priority}
	rec, err := x.Sentinel(ctx, "the slices of "+r.Namespace, p.store.Renderers[p.Name].With(p.bare), want)
	if err != nil {
		return probe.Seen{}, err
	}
	return p.examine(ctx, newQuestions(x.Confirmation, x.memory, p.bare, rec, rec.Active), replica, probe.Client{}, false)
}

// caughtUp returns the check that a replica has read all of a namespace's objects for a protocol.
// If a name is given, that object must go first, since only a sentinel written after that tells anything.
func (p *byTraffic) caughtUp(confirmation *probe.Confirmation, memory *probe.Memory, after probe.ObjectName) probe.Check {
	r := route.Route{Protocol: route.HTTP, Namespace: after.Namespace}
	if after.Protocol != route.HTTP {
		r.Protocol, r.Host, after.Protocol = route.Passthrough, probe.ServerName("sentinel"), route.Passthrough
	}
	return probe.Polling(func(ctx context.Context, replica probe.Replica, thorough bool) (seen probe.Seen, err error) {
		if after.Name != "" {
			exists, err := probe.Reread(memory, "object", func() (bool, error) { return p.store.Get(ctx, kinds.Of(r.Protocol), r.Namespace, after.Name, nil) })
			if exists || err != nil {
				return seen, errStillHas
			}
		}
		x, err := p.sentinel(ctx, confirmation, memory, after, r)
		if err != nil {
			return seen, err
		}
		if seen, err = p.examine(ctx, x, replica, probe.Client{}, thorough); err != nil {
			err = fmt.Errorf("has not shown that it has read the delete: it %w", err)
		}
		return seen, err
	})
}

// sentinel returns the questions for the one that has a route's namespace, protocol and host.
func (p *byTraffic) sentinel(ctx context.Context, confirmation *probe.Confirmation, memory *probe.Memory, purpose any, r route.Route) (questions, error) {
	backend := record.Backend{IP: probe.Nowhere, Port: 9, Weight: 1}
	if r.Protocol == route.HTTP {
		backend.Scheme = "http"
	}
	want := record.Revision{Route: r, Backends: []record.Backend{backend}, TrialRules: record.Badge, Priority: topPriority}
	rec, err := confirmation.Sentinel(ctx, purpose, p.store.Renderers[p.Name].With(p.bare), want)
	if err != nil {
		return questions{}, err
	}
	return newQuestions(confirmation, memory, p.bare, rec, rec.Active), nil
}

// withAdvice completes the fault of a replica that shows no sign of a revision.
func withAdvice(err error) error {
	const orAuto = "set LIVEROUTE_CONFIRM=auto"
	var astray probe.Astray
	switch {
	case errors.Is(err, probe.ErrClientCertificate):
		return fmt.Errorf("%w, so traffic cannot show the route; %s", err, orAuto)
	case errors.Is(err, probe.ErrIndistinct):
		return fmt.Errorf("%w; if that lasts, check that it watches this namespace, labels and ingress class, or %s", err, orAuto)
	case errors.As(err, &astray) && !probe.IsBlocked(err):
		return fmt.Errorf("does not show this revision on %s, and answers %d; if that lasts, check that it watches this namespace, "+
			"labels and ingress class, and see its log. If the entry point demands a login, %s", astray.Port, astray.Status, orAuto)
	}
	return err
}
