package traefik

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/traefik/traefik/v3/pkg/config/runtime"

	"github.com/liveroute/liveroute/internal/replicas"
)

// Router is what a replica must report for a route to be live.
type Router struct {
	TCP         bool
	Namespace   string // of the object that holds the rule
	Name        string
	Index       int // of the rule in that object
	Rule        string
	Priority    int // 0 leaves it to Traefik
	EntryPoints []string
	Middlewares int // how many it names itself
	Backends    []Backend

	Host    string
	Path    string
	Dialect Dialect
	Probe   *Probe
}

// Serves returns the test that a replica serves exactly the wanted router.
func (f *Fleet) Serves(want Router) Test {
	return func(r Replica) Poll {
		find := f.Finder(r, want)
		return func(ctx context.Context, last bool) error {
			if _, err := find(ctx, last); err != nil || !want.TCP || want.Host == "" {
				return err
			}
			return f.checkServerName(ctx, r, want)
		}
	}
}

// Finder is Serves for one replica, without a look at other routers. Its poll also returns the router, or one for each entry point.
func (f *Fleet) Finder(r Replica, want Router) func(ctx context.Context, last bool) ([]LiveRouter, error) {
	var entryPoints map[string]EntryPoint
	var setupErr error
	return func(ctx context.Context, last bool) ([]LiveRouter, error) {
		var wg sync.WaitGroup
		if setupErr != nil {
			// No router can make up for a fault of the set-up, so none is looked for.
			if entryPoints, setupErr = f.checkSetup(ctx, r, want); setupErr != nil {
				return nil, setupErr
			}
		} else if entryPoints == nil {
			wg.Go(func() { entryPoints, setupErr = f.checkSetup(ctx, r, want) })
		}
		routers, err := f.find(ctx, r, want, last)
		wg.Wait()
		switch {
		case setupErr != nil || err != nil:
			return nil, cmp.Or(setupErr, err)
		case len(routers) == 0 && last:
			return nil, want.explainAbsence(ctx)
		case len(routers) == 0:
			return nil, errNoRouter
		}
		return routers, f.checkLive(ctx, r, want, routers, entryPoints)
	}
}

// checkSetup examines what only a restart can change, and returns the entry points if all is well.
func (f *Fleet) checkSetup(ctx context.Context, r Replica, want Router) (map[string]EntryPoint, error) {
	entryPoints, err := f.EntryPoints(ctx, r)
	if err != nil {
		return nil, err
	}
	for _, name := range want.EntryPoints {
		if _, ok := entryPoints[name]; !ok {
			return nil, fmt.Errorf("has no entry point %q; correct the class's entry points", name)
		}
	}
	if to := OnlyRedirect(entryPoints, want.EntryPoints, want.Priority); to != "" && !want.TCP {
		return nil, fmt.Errorf("only redirects on entry point %q; add %q to the class's entry points", want.EntryPoints[0], to)
	}
	if err := f.checkDialect(ctx, r, want); err != nil {
		return nil, err
	}
	return entryPoints, nil
}

func (f *Fleet) checkLive(ctx context.Context, r Replica, want Router, routers []LiveRouter, entryPoints map[string]EntryPoint) error {
	read := func(name string) (service, error) { return f.service(ctx, r, want.TCP, name) }
	if err := want.check(routers, read, func(b Backend, servers []string) error { return b.compare(ctx, servers) }); err != nil {
		return err
	}
	if want.Probe != nil {
		return probe(ctx, r, want, routers, entryPoints)
	}
	return nil
}

// check examines the routers that have the wanted rule, and their service as checkService does.
func (want Router) check(routers []LiveRouter, read func(name string) (service, error), judge func(Backend, []string) error) error {
	for _, have := range routers {
		if err := want.compare(have); err != nil {
			return err
		}
	}
	if err := want.covered(routers); err != nil {
		return err
	}
	return want.checkService(routers[0].Service, read, judge)
}

// covered checks that each wanted entry point has one of the routers.
func (want Router) covered(routers []LiveRouter) error {
	for _, name := range want.EntryPoints {
		if !slices.ContainsFunc(routers, func(have LiveRouter) bool { return slices.Contains(have.Using, name) }) {
			return fmt.Errorf("does not have the router on entry point %q", name)
		}
	}
	return nil
}

var errNoRouter = errors.New("does not have this revision of the router")

// explainAbsence guesses why: Traefik drops a route that it cannot resolve, with only a log line.
func (want Router) explainAbsence(ctx context.Context) error {
	if err := want.Vacant(ctx); err != nil {
		return fmt.Errorf("%w: %w", errNoRouter, err)
	}
	hint := "that it watches this namespace, labels and ingress class"
	if slices.ContainsFunc(want.Backends, func(b Backend) bool { return b.External }) {
		hint = "that its allowExternalNameServices is on"
	}
	return fmt.Errorf("%w; if that lasts, check %s, and see its log", errNoRouter, hint)
}

// Vacant returns an error that names a backend known to have no ready endpoints, or nil.
func (want Router) Vacant(ctx context.Context) error {
	for _, b := range want.Backends {
		err := replicas.Recall(ctx, "vacant "+b.Service, func() error {
			if err := b.compareNow(ctx, nil); errors.Is(err, errNoEndpoints) {
				return err
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (want Router) compare(have LiveRouter) error {
	switch {
	case have.Status != runtime.StatusEnabled:
		// This covers a middleware that is missing or cannot be built.
		return fmt.Errorf("has the router %s: %s", have.Status, strings.Join(have.Err, ", "))
	case want.Priority != 0 && have.Priority != want.Priority:
		return fmt.Errorf("has the router at priority %d, not %d", have.Priority, want.Priority)
	case len(have.Middlewares) < want.Middlewares:
		return errors.New("has the router without its middlewares")
	case have.RuleSyntax == "v2" && HasBraces(want.Path): //nolint:staticcheck // Deprecated, but still heeded.
		return errors.New("reads the rule in the v2 syntax, where braces make a pattern")
	}
	return nil
}

// checkServerName looks for an HTTPS router that keeps a passthrough router from its connections.
func (f *Fleet) checkServerName(ctx context.Context, r Replica, want Router) error {
	live, err := f.Routers(ctx, r, false, want.Host)
	if tableOf(live).Terminator(want.EntryPoints, want.Host) != nil {
		return fmt.Errorf("gives TLS connections for %s to an HTTPS router with that host", want.Host)
	}
	return err
}
