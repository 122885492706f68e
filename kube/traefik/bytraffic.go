package traefik

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// byTraffic is the probe.Proxy for a Traefik whose API is closed.
type byTraffic struct {
	*proxy
	// secure holds, by the replicas, what servingPorts has found.
	secure fair.Cache[string, map[string]bool]
	// lastTLS holds the scheme that each entry point was last seen to have. It only spares some questions.
	lastTLS fair.Cache[string, bool]
}

// Checks can show that a route is gone only with a sentinel.
func (p *byTraffic) Checks(confirmation *probe.Confirmation) func(probe.Expectation, *probe.Memory) probe.Check {
	return func(expectation probe.Expectation, memory *probe.Memory) probe.Check {
		switch e := expectation.(type) {
		case probe.Serves:
			return p.serves(newQuestions(confirmation, memory, p.Config, e.Record, e.Revision), e)
		case probe.Lacks:
			if e.IsDelete() { // all deletes are written by now, so one sentinel serves a namespace's
				return p.caughtUp(confirmation, memory, probe.ObjectName{Namespace: e.Record.Namespace, Protocol: route.ProtocolOf(e.Record.ID)}, e.Last.Host)
			}
		case probe.ServesObject:
			return probe.Failing(probe.Unfit(fmt.Errorf("can show someone else's route only by its API; turn that on, and %s", p.spell(value{"confirm", "LIVEROUTE_CONFIRM", "auto"}))))
		case probe.LacksObject:
			return p.caughtUp(confirmation, memory, probe.ObjectName{Protocol: protocolOf(e.Kind), Namespace: e.Namespace, Name: e.Name}, "")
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
		if x.Route.Protocol == route.HTTP { // whose trial rules name their servers, unless an entry point hides that
			seen, err = examine()
		}
		if x.Route.Protocol != route.HTTP || (err == nil && seen.MissingEvidence != "") {
			seen, err = probe.WithCurrentServers(ctx, p.store, x.memory, e, examine, func(server record.Backend) (probe.Seen, error) {
				return p.showsServer(ctx, x, r, e.Client, server)
			})
		}
		if err != nil && thorough && !probe.IsBlocked(err) {
			if vacant := x.checkEndpoints(ctx); vacant != nil {
				err = probe.Refuted(fmt.Errorf("has no server: %w", vacant))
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
	isSentinel := record.IsSentinel(x.rec.ID)
	if x.Route.Protocol != route.HTTP {
		if !isSentinel {
			err = p.approachByName(ctx, r).checkURLPort(x.Route, client, ports)
		}
		for i := 0; err == nil && i < len(ports); i++ {
			seen.HungUp, err = x.passthrough().Examine(ctx, ports[i], probe.AnswerTime)
		}
		return seen, p.withAdvice(err)
	}
	serving, err := p.withSchemes(ctx, x, ports, client, thorough)
	if err == nil && isSentinel && serving == nil {
		err = fmt.Errorf("only redirects on %s", ports[0])
	}
	if err != nil || isSentinel {
		return seen, p.withAdvice(err)
	}
	a := p.approachByName(ctx, r)
	for _, port := range ports {
		e, i := a.entryPoints[port.Name], slices.IndexFunc(serving, func(s probe.Port) bool { return s.Name == port.Name })
		if e.tls, e.upgrades = nil, i < 0; i >= 0 && serving[i].TLS {
			e.tls = &api.TLS{}
		}
		a.entryPoints[port.Name] = e
	}
	visits, warnings, err := a.visits(x.Confirmation, client, serving)
	if err != nil {
		return seen, err
	}
	err = onEach(ctx, visits, func(ctx context.Context, v *probe.Visit) error {
		if err := x.servers(ctx, v); !errors.Is(err, errUnnamed) {
			return err
		}
		seen.MissingEvidence = errUnnamed.Error()
		return nil
	})
	if err == nil && !x.staged {
		if err = onEach(ctx, visits, x.reached); err == nil {
			err = onEach(ctx, visits, x.unrivalled)
		}
	}
	if astray := (probe.Astray{}); errors.As(err, &astray) {
		err = astray.Explained(probe.Blocked(fmt.Errorf("has the route, but %w", err)))
	}
	if seen.Warnings = warnings.With(x.warnings(visits[0])...); err != nil {
		return seen, err
	}
	return x.askBackends(ctx, visits, seen)
}

// showsServer asks a replica for a sentinel that is like a route, and leads to one of its servers or, for HTTP, nowhere.
func (p *byTraffic) showsServer(ctx context.Context, x questions, replica probe.Replica, client probe.Client, server record.Backend) (probe.Seen, error) {
	want := record.Revision{Route: route.Route{Protocol: x.Route.Protocol, Namespace: x.rec.Namespace}, TrialRules: record.AllTrials}
	if x.Route.Protocol != route.HTTP {
		want.Route.Host, want.Backends, want.Priority = probe.ServerName(record.NewSentinelID(route.Passthrough)), []record.Backend{server}, x.Priority
	}
	sentinel, err := p.sentinel(ctx, x.Confirmation, x.memory, fmt.Sprint("the slices of ", x.rec.Namespace, " for ", x.Route.Protocol), want)
	if err != nil {
		return probe.Seen{}, err
	}
	if x.Route.Protocol != route.HTTP {
		return p.examine(ctx, sentinel, replica, probe.Client{}, false)
	}
	ports, err := portsOf(replica, p.EntryPoints)
	if sentinel.knownHost = client.Host; err == nil {
		ports, err = p.withSchemes(ctx, sentinel, ports, probe.Client{HTTPS: client.HTTPS}, false)
	}
	for i := 0; err == nil && i < len(ports); i++ {
		v := &probe.Visit{Port: ports[i], Offloaded: client.HTTPS && !ports[i].TLS}
		if err = sentinel.loaded(ctx, v); err == nil { // which finds the name that the port takes
			err = sentinel.servers(ctx, v)
		}
		if errors.Is(err, errUnnamed) {
			err = nil
		}
	}
	return probe.Seen{}, err
}

// caughtUp returns the check that a replica has read all of a namespace's objects for a protocol. host, if set, is that of
// the route that was deleted. If a name is given, that object must go first, since only a sentinel written after that tells anything.
func (p *byTraffic) caughtUp(confirmation *probe.Confirmation, memory *probe.Memory, after probe.ObjectName, host string) probe.Check {
	r := sentinelAfter(after.Namespace, after.Protocol)
	after.Protocol = r.Protocol
	return probe.Polling(func(ctx context.Context, replica probe.Replica, thorough bool) (seen probe.Seen, err error) {
		if after.Name != "" {
			exists, err := probe.Reread(memory, "object", func() (bool, error) { return p.store.Get(ctx, kinds.Of(r.Protocol), r.Namespace, after.Name, nil) })
			if exists || err != nil {
				return seen, errStillHas
			}
		}
		x, err := p.sentinel(ctx, confirmation, memory, after, record.Revision{Route: r, TrialRules: record.Badge})
		if err != nil {
			return seen, err
		}
		x.knownHost = cmp.Or(host, p.publicHost())
		if seen, err = p.examine(ctx, x, replica, probe.Client{HTTPS: true}, thorough); err != nil {
			err = fmt.Errorf("%w: it %w", errBehind, err)
		}
		return seen, err
	})
}

// withAdvice completes the fault of a replica that shows no sign of a revision.
func (p *byTraffic) withAdvice(err error) error {
	if err == nil {
		return nil
	}
	orAuto := "turn Traefik's API on, and " + p.spell(value{"confirm", "LIVEROUTE_CONFIRM", "auto"})
	var astray probe.Astray
	switch isAstray := errors.As(err, &astray) && !probe.IsBlocked(err); {
	case errors.Is(err, probe.ErrClientCertificate):
		return fmt.Errorf("%w, so traffic cannot show the route; %s", err, orAuto)
	case errors.Is(err, probe.ErrIndistinct):
		return fmt.Errorf("%w; if that lasts, check %s, or %s", err, watchesUs, orAuto)
	case isAstray && (astray.Route != "" || astray.Status == http.StatusNotFound || astray.Status < http.StatusMultipleChoices):
		return probe.Refuted(fmt.Errorf("does not show this revision on %s, and answers %d; if that lasts, check %s, and see its log", astray.Port, astray.Status, watchesUs))
	case isAstray:
		return fmt.Errorf("does not show this revision, but %w. If that entry point demands a login, or has another middleware that answers so, "+
			"traffic cannot show the route; %s. If not, check %s", astray, orAuto, watchesUs)
	}
	return err
}

const watchesUs = "that it watches this namespace, labels and ingress class"
