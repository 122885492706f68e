package traefik

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// Prepare gives each revision the rules that traffic needs, and the TLS of the entry points. It keeps it from doing harm.
func (p *byTraffic) Prepare(ctx context.Context, _ int) probe.Preparer {
	objects := newObjectRouters(ctx, p.store.Client, p.Config)
	return p.preparer(ctx, func(rev *record.Revision) (err error) {
		if rev.Route.Protocol == route.TCP {
			return route.Invalid.Errorf("traffic cannot show which router takes a plain tcp connection; the operator can allow such routes with LIVEROUTE_CONFIRM=auto")
		}
		// What was learned for a serving route stays, so that a sweep has nothing to write for it.
		if rev.ID == "" || (rev.TrialRules != record.AllTrials && rev.EntryPointTLS == nil) {
			if rev.EntryPointTLS, err = p.entryPointTLS(ctx, rev.Route); err != nil {
				return err
			}
		}
		rev.TrialRules, rev.Dialect = record.AllTrials, anyDialect(rev.Route.Path)
		if rev.Vetted {
			return nil
		}
		return p.vet(ctx, rev, objects)
	})
}

// entryPointTLS finds out whether a route can take its TLS from the entry points. With TLS of its own,
// it would be served without their options, such as a demand for client certificates.
func (p *byTraffic) entryPointTLS(ctx context.Context, r route.Route) (*record.EntryPointTLS, error) {
	if !terminatesTLS(p.Config, r) || p.TLS.Options != nil {
		return nil, nil
	}
	serving, err := p.servingPorts(ctx, r)
	switch {
	case errors.Is(err, probe.ErrClientCertificate):
		return nil, errDemandsCertificate
	case err != nil:
		return nil, route.Unavailable.Errorf("the route depends on the TLS of Traefik's entry points, and %w", err)
	case !slices.ContainsFunc(p.EntryPoints, func(name string) bool { return !serving[name] }):
		return &record.EntryPointTLS{Everywhere: true}, nil
	}
	return nil, nil
}

var errDemandsCertificate = route.Conflict.Errorf("an entry point %w, so traffic cannot show the route; "+
	"the operator can allow it with LIVEROUTE_CONFIRM=auto", probe.ErrClientCertificate)

// learnedFor bounds the mistake where a replica restarts with other settings under its old name.
const learnedFor = 10 * time.Minute

// servingPorts tells of each entry point that does not redirect whether it serves TLS by itself. It writes a sentinel in a
// route's namespace, unless one has shown that for the same replicas.
func (p *byTraffic) servingPorts(ctx context.Context, r route.Route) (map[string]bool, error) {
	pods, err := p.prober.Ready(ctx)
	if err != nil {
		return nil, err
	}
	// A shared reading has no deadline, and this one must end in time to say why it failed.
	key, deadline := fmt.Sprint(pods), time.Now().Add(time.Minute)
	if end, ok := ctx.Deadline(); ok {
		deadline = end.Add(-time.Until(end) / 5)
	}
	return p.secure.Load(ctx, "ask the entry points", key, learnedFor, func(ctx context.Context) (map[string]bool, error) {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		return p.askForTLS(ctx, r)
	})
}

// askForTLS finds out, with a sentinel that has no TLS of its own, which entry points serve TLS by themselves on any replica.
// Its error is probe.ErrClientCertificate if one demands that.
func (p *byTraffic) askForTLS(ctx context.Context, like route.Route) (map[string]bool, error) {
	host := probe.ServerName(record.NewSentinelID(route.HTTP))
	want := record.Revision{Route: route.Route{Protocol: route.HTTP, Namespace: like.Namespace, Host: host}, TrialRules: record.Badge}
	serving := map[string]bool{}
	var demanded atomic.Bool
	var mu sync.Mutex // guards serving
	report := p.prober.AwaitCheck(ctx, func(confirmation *probe.Confirmation) probe.Check {
		return probe.Polling(func(ctx context.Context, replica probe.Replica, _ bool) (seen probe.Seen, _ error) {
			x, err := p.sentinel(ctx, confirmation, new(probe.Memory), nil, want)
			if x.knownHost = cmp.Or(like.Host, p.prober.PublicHost(ctx)); err != nil {
				return seen, err
			}
			all, err := portsOf(replica, p.EntryPoints)
			var ports []probe.Port
			client := probe.Client{Host: host, HTTPS: p.approachByName(ctx, replica).mayOffload()}
			// The first request to meet the sentinel may have shaken hands before it was loaded.
			for i := 0; i < 2 && err == nil; i++ {
				ports, err = p.withSchemes(ctx, x, all, client, true)
			}
			if errors.Is(err, probe.ErrClientCertificate) {
				demanded.Store(true)
				return seen, nil
			}
			mu.Lock()
			defer mu.Unlock()
			for _, port := range ports {
				serving[port.Name] = serving[port.Name] || port.TLS
			}
			return seen, p.withAdvice(err)
		})
	})
	switch {
	case demanded.Load():
		return nil, probe.ErrClientCertificate
	case !report.Passed():
		return nil, errors.New(report.Detail)
	}
	return serving, nil
}
