package traefik

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// wantedRouter is what a replica's API must report for a route to be live.
type wantedRouter struct {
	tcp             bool
	namespace, name string // of the object that holds the rule
	index           int    // of the rule in that object
	rule            string
	priority        int // 0 leaves it to Traefik
	entryPoints     []string
	middlewares     int // how many it names itself
	// These are empty while the revision is staged.
	host, path, dialect string
}

func (c *Config) wantedRouter(rec *record.Record, rev *record.Revision) wantedRouter {
	id, own := rev.Route.Identity(), rulesOf(rec, rev).own()
	want := wantedRouter{
		tcp: id.Protocol != route.HTTP, namespace: rec.Namespace, name: rec.Name(),
		rule: own.match, priority: own.priority, entryPoints: c.entryPointsOf(rev),
	}
	if !want.tcp {
		want.middlewares = len(c.chain(rec, own))
	}
	if rec.Staged.Is(rev) {
		want.index = 1
	} else {
		want.host, want.path, want.dialect = id.Host, id.Path, rev.Dialect
	}
	return want
}

// compare examines the routers that have the wanted rule.
func (want wantedRouter) compare(found api.Table) error {
	for _, have := range found {
		switch {
		case have.Status != "enabled": // as for a middleware that is missing or cannot be built
			return fmt.Errorf("has the router %s: %s", have.Status, strings.Join(have.Errors, ", "))
		case want.priority != 0 && have.Priority != int64(want.priority):
			return fmt.Errorf("has the router at priority %d, not %d", have.Priority, want.priority)
		case len(have.Middlewares) < want.middlewares:
			return errors.New("has the router without its middlewares")
		case have.RuleSyntax == "v2" && hasBraces(want.path):
			return errors.New("reads the rule in the v2 syntax, where braces make a pattern")
		}
	}
	return want.coveredBy(found)
}

// coveredBy checks that each wanted entry point has one of some routers.
func (want wantedRouter) coveredBy(found api.Table) error {
	for _, name := range want.entryPoints {
		if !slices.ContainsFunc(found, func(have *api.Router) bool { return slices.Contains(have.Using, name) }) {
			return fmt.Errorf("does not have the router on entry point %q", name)
		}
	}
	return nil
}

// checkSetup examines what only a restart can change, and returns the entry points if all is well.
func (c *replicaCheck) checkSetup(ctx context.Context) (api.EntryPoints, error) {
	entryPoints, err := c.api.EntryPoints(ctx, c.replica)
	if err != nil {
		return nil, err
	}
	c.approach, _ = c.approachTo(ctx, c.replica, setupsOf(entryPoints))
	for _, name := range c.want.entryPoints {
		if _, ok := entryPoints[name]; !ok {
			return nil, probe.Refuted(fmt.Errorf("has no entry point %q; %s", name, c.adviceOnEntryPoints()))
		}
	}
	if c.want.dialect == plainDialect {
		return entryPoints, nil
	}
	v, err := c.api.Version(ctx, c.replica)
	if err != nil {
		return nil, err
	}
	if d, err := dialectOf(v, c.want.path); err != nil || (d != c.want.dialect && c.want.dialect != mixedDialect) {
		return nil, fmt.Errorf("runs Traefik %s, which reads this path otherwise than its rule assumes; add the route again", v)
	}
	return entryPoints, nil
}

func (c *replicaCheck) adviceOnEntryPoints() string {
	if c.want.tcp {
		return "correct the class's entry points"
	}
	return c.approach.advice()
}

var errNoRouter = probe.Refuted(errors.New("does not have this revision of the router"))

// findRouter returns the wanted router, or one for each entry point, if the replica has it with all its servers.
func (c *replicaCheck) findRouter(ctx context.Context, thorough bool) (api.Table, error) {
	found, err := c.source.routers(ctx, c.want, thorough)
	switch {
	case err != nil:
		return nil, err
	case found == nil && thorough:
		return nil, c.explainAbsence(ctx)
	case found == nil:
		return nil, errNoRouter
	}
	if err := c.want.compare(found); err != nil {
		return nil, probe.Refuted(err)
	}
	if err := c.checkService(ctx, found[0].Service); err != nil || !terminatesTLS(c.questions.config, c.questions.Route) {
		return found, err
	}
	entryPoints, err := c.api.EntryPoints(ctx, c.replica)
	if err == nil && !reflect.DeepEqual(entryPoints.TLS(c.EntryPoints), c.questions.EntryPointTLS) {
		err = errors.New("has other TLS settings on its entry points than this route assumes; add the route again")
	}
	return found, err
}

// explainAbsence guesses why: Traefik drops a route that it cannot resolve, with only a log line.
func (c *replicaCheck) explainAbsence(ctx context.Context) error {
	if err := c.questions.checkEndpoints(ctx); err != nil {
		return fmt.Errorf("%w: %w", errNoRouter, err)
	}
	hint := watchesUs
	if slices.ContainsFunc(c.questions.Backends, func(b record.Backend) bool { return b.External != "" }) {
		hint = "that its allowExternalNameServices is on"
	}
	return fmt.Errorf("%w; if that lasts, check %s, and see its log", errNoRouter, hint)
}

// checkService compares the service that the router names with the route's backends.
func (c *replicaCheck) checkService(ctx context.Context, name string) error {
	backends := c.questions.Backends
	have, err := c.workingService(ctx, name)
	switch {
	case err != nil:
		return err
	case len(backends) == 1:
		return c.checkServers(ctx, backends[0], have.Servers)
	case !slices.EqualFunc(have.Weights, backends, func(weight int, b record.Backend) bool { return weight == b.Weight }):
		return probe.Refuted(errors.New("does not have all destinations with their weights"))
	}
	for i, b := range backends {
		member, err := c.workingService(ctx, have.Members[i])
		if err == nil {
			err = c.checkServers(ctx, b, member.Servers)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *replicaCheck) workingService(ctx context.Context, name string) (api.Service, error) {
	if !strings.Contains(name, "@") {
		name += provider
	}
	s, err := c.source.service(ctx, c.want.tcp, name)
	if err == nil && !s.Works {
		err = probe.Refuted(errors.New("has the router without a working service"))
	}
	return s, err
}

// checkServers checks that the servers which the replica reports are a backend's and no others.
func (c *replicaCheck) checkServers(ctx context.Context, b record.Backend, have []string) error {
	x := c.questions
	compare := func() error {
		allowed, err := x.Store.Servers(ctx, x.rec, b)
		if err != nil {
			return err
		}
		return probe.Refuted(compareServers(x.rec, b, have, allowed))
	}
	if b.IP+b.External != "" { // which takes no call
		return compare()
	}
	if compareServers(x.rec, b, have, c.request.KnownServers(b)) == nil {
		return nil
	}
	return x.memory.Recall(fmt.Sprint(x.rec.ServiceName(b), b.ServicePort(), b.Scheme, slices.Sorted(slices.Values(have))), compare)
}

func compareServers(rec *record.Record, b record.Backend, have []string, allowed kube.Servers) error {
	if allowed.Ready() == 0 {
		return fmt.Errorf("has no server: %w", rec.NoEndpoints(b))
	}
	anyReady := false
	for _, server := range have {
		address, ok := server, true
		if b.Scheme != "" {
			address, ok = strings.CutPrefix(server, b.Scheme+"://")
		}
		ready, known := allowed[address]
		if !ok || !known {
			return fmt.Errorf("sends traffic to %s, which is not behind Service %s", server, rec.ServiceName(b))
		}
		anyReady = anyReady || ready
	}
	if !anyReady {
		return fmt.Errorf("has no ready server for Service %s", rec.ServiceName(b))
	}
	return nil
}
