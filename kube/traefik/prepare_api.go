package traefik

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// Prepare notes in each revision how the replicas read its path, what TLS their entry
// points have, and how it ranks among their other routers. It asks only where that matters.
func (p *byAPI) Prepare(ctx context.Context, _ int) probe.Preparer {
	usualDialect := sync.OnceValues(func() (string, error) { return p.dialectFor(ctx, "/+") })
	entryPointTLS := sync.OnceValues(func() (*record.EntryPointTLS, error) { return p.entryPointTLS(ctx) })
	surroundings := sync.OnceValues(func() (surroundings, error) { return p.surroundings(ctx) })
	go func() { _, _ = surroundings() }()
	isOpen := sync.OnceValue(func() map[string]bool {
		around, _ := surroundings()
		return p.openEntryPoints(ctx, around.replica)
	})
	tcp := sync.OnceValues(func() (api.Table, error) {
		around, _ := surroundings()
		table, err := p.api.Table(ctx, around.replica, true, nil)
		if err != nil {
			err = fmt.Errorf("replica %s %w", around.replica, err)
		}
		return table, err
	})
	needsOldSyntax := sync.OnceValues(func() (bool, error) {
		around, _ := surroundings()
		recent, err := p.runsAtLeast(ctx, p.prober, version.MustParseGeneric("3.0.0"))
		// Such a neighbour may be a sign that this Traefik's default is the old syntax.
		return !recent || slices.ContainsFunc(around.http, func(n *api.Router) bool { return n.RuleSyntax == "v2" }), err
	})
	return p.preparer(ctx, func(rev *record.Revision) (err error) {
		p.fitFields(ctx, rev)
		if rev.Dialect, err = p.dialect(ctx, rev, usualDialect); err != nil {
			return err
		}
		if rev.EntryPointTLS = nil; terminatesTLS(p.Config, rev.Route) {
			if rev.EntryPointTLS, err = entryPointTLS(); err != nil {
				return err
			}
			if err = checkTLSOptions(p.TLS, rev.EntryPointTLS); err != nil {
				return err
			}
		}
		if rev.TrialRules = record.Badge; rev.Route.Protocol == route.TCP {
			rev.TrialRules = record.NoTrials
		}
		around, err := surroundings()
		if err == nil && !rev.Vetted && around.needsTCP(rev) {
			around.tcp, err = tcp()
		}
		switch {
		case err != nil && rev.Vetted:
			return nil
		case err != nil:
			return probe.HarmUnknown(p.withAdvice(ctx, err))
		}
		if around.hasClosed && rev.Route.Protocol == route.HTTP && rev.Login.Shared == "" && p.loginsOnProxy() == nil {
			p.shunSessions(rev) // those routes have outlasted the setting, and so do their sessions
		}
		if shunsSessions(rev) {
			if old, err := needsOldSyntax(); err == nil {
				rev.Login.OldSyntax = old
			}
		}
		around.fitIn(rev, func(entryPoint string) bool { return isOpen()[entryPoint] })
		if err := around.fit(rev, around.http); err != nil {
			return err
		}
		if !around.serviceUnread || rev.ID == "" {
			rev.Reach = around.reachOf(rev.Route, around.serving(rev))
		}
		if rev.ID != "" {
			return nil
		}
		rev.SharesNothing = around.byRoute[rev.Route.Identity().ID()] != nil
		return cmp.Or(around.checkProbe(rev), p.checkLeftBehind(rev, around), p.checkMembers(ctx, rev, around.replica))
	})
}

// checkProbe refuses a probe that no request could pass.
func (s surroundings) checkProbe(rev *record.Revision) error {
	for _, port := range s.serving(rev) {
		if login := s.entryPoints[port.Name].step(func(kind string) bool { return slices.Contains(passwords, kind) }); login != "" && rev.Route.Probe != nil {
			return route.Invalid.Errorf("probe: the login %s of entry point %q would turn it away; %s", login, port.Name, dropTheProbe)
		}
	}
	return nil
}

// openEntryPoints tells which of the class's entry points take a TLS client without a certificate, for a host that nobody has.
func (p *byAPI) openEntryPoints(ctx context.Context, r probe.Replica) map[string]bool {
	open := map[string]bool{}
	entryPoints, _ := p.api.EntryPoints(ctx, r)
	for _, name := range p.EntryPoints {
		if address, err := entryPoints[name].AddressOn(r, p.EntryPointPorts[name]); err == nil {
			_, err = (&probe.Visit{Port: probe.Port{Address: address, TLS: true}, Host: unknownHost}).Ask(ctx, probe.Prefix+query(anyone))
			open[name] = err == nil
		}
	}
	return open
}

// promptTime is how long the replica that was asked last has to itself.
const promptTime = 300 * time.Millisecond

// surroundings reads the entry points and the HTTP routers of one replica.
func (p *byAPI) surroundings(ctx context.Context) (surroundings, error) {
	read := func(ctx context.Context, r probe.Replica) (surroundings, error) {
		s := surroundings{replica: r}
		var reads errgroup.Group
		reads.Go(func() error {
			all, err := p.api.Table(ctx, r, false, nil)
			s.sortOut(all)
			return err
		})
		entryPoints, err := p.api.EntryPoints(ctx, r)
		var unread error
		s.approach, unread = p.approachTo(ctx, r, setupsOf(entryPoints))
		s.serviceUnread, err = unread != nil, cmp.Or(reads.Wait(), err)
		if slices.ContainsFunc(s.http, func(n *api.Router) bool { return n.TLS != nil && strings.Contains(n.Rule, "!") }) {
			v, _ := p.api.Version(ctx, r)
			s.countsNegated = v != nil && v.LessThan(version.MustParseGeneric("3.7.13"))
		}
		return s, err
	}
	// Each replica would build the whole list, so only one is asked while it answers promptly.
	if r := p.lastFound.Load(); r != nil {
		prompt, cancel := context.WithTimeout(ctx, promptTime)
		defer cancel()
		if s, err := read(prompt, *r); err == nil {
			return s, nil
		}
	}
	return probe.FromAny(ctx, p.prober, read)
}

// dialect asks about a revision's own path only if it is new, or Traefik's version has changed.
func (p *byAPI) dialect(ctx context.Context, rev *record.Revision, usual func() (string, error)) (string, error) {
	if rev.Dialect != plainDialect {
		if dialect, err := usual(); err != nil || dialect == rev.Dialect {
			return dialect, err
		}
	}
	return p.dialectFor(ctx, rev.Route.Path)
}

// dialectFor leaves out a silent replica, since confirmation checks each one's version again.
func (p *byAPI) dialectFor(ctx context.Context, path string) (string, error) {
	if !isSensitive(path) {
		return plainDialect, nil
	}
	versions, report := p.versions(ctx, p.prober)
	dialect, err := commonDialect(versions, path)
	if err == nil && dialect == plainDialect {
		err = route.Unavailable.Errorf("the rule for this path depends on Traefik's version, and %w", p.withAdvice(ctx, errors.New(report.Detail)))
	}
	return dialect, err
}

// versions returns those of a class's replicas, with nil for one that does not say.
func (p *byAPI) versions(ctx context.Context, prober *probe.Prober) ([]*version.Version, probe.Report) {
	all, err := prober.Ready(ctx)
	if err != nil {
		return nil, probe.Report{Detail: err.Error()}
	}
	versions := make([]*version.Version, len(all))
	return versions, prober.Ask(all, func(i int, r probe.Replica) (_ probe.Seen, err error) {
		versions[i], err = p.api.Version(ctx, r)
		return probe.Seen{}, err
	})
}

// entryPointTLS takes one replica's word, since confirmation asks each of them again.
func (p *byAPI) entryPointTLS(ctx context.Context) (*record.EntryPointTLS, error) {
	entryPoints, err := probe.FromAny(ctx, p.prober, p.api.EntryPoints)
	if err != nil {
		return nil, route.Unavailable.Errorf("the route depends on the TLS of Traefik's entry points, and %w", p.withAdvice(ctx, err))
	}
	return entryPoints.TLS(p.EntryPoints), nil
}
