package traefikcrd

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"
	"golang.org/x/sync/errgroup"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/internal/routers"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// Fitter notes in each revision how the replicas read its path, what TLS their entry
// points have, and how it ranks among their other routers. It asks only where that matters.
func (c *byAPI) Fitter(ctx context.Context) proxy.Fit {
	edge := c.class.Edge
	usualDialect := sync.OnceValues(func() (traefik.Dialect, error) { return c.fleet.Dialect(ctx, "/+") })
	entryPointTLS := sync.OnceValues(func() (*traefik.EntryPointTLS, error) { return c.entryPointTLS(ctx) })
	surroundings := sync.OnceValues(func() (surroundings, error) { return c.surroundings(ctx) })
	go func() { _, _ = surroundings() }()
	tcp := sync.OnceValues(func() (routers.Table, error) {
		around, _ := surroundings()
		table, err := c.tables.read(ctx, around.replica, true)
		if err != nil {
			err = fmt.Errorf("replica %s %w", around.replica, err)
		}
		return table, err
	})
	return fitEach(c.class, func(rev *kube.Revision) (err error) {
		c.fitFields(ctx, rev)
		if rev.Dialect, err = c.dialect(ctx, rev, usualDialect); err != nil {
			return err
		}
		if rev.EntryPointTLS = nil; terminatesTLS(edge, rev.Route) {
			if rev.EntryPointTLS, err = entryPointTLS(); err != nil {
				return err
			}
			if err = checkTLSOptions(edge.TLS, rev.EntryPointTLS); err != nil {
				return err
			}
		}
		if rev.Kit = trial.Badge; rev.Route.Protocol == route.TCP {
			rev.Kit = trial.None
		}
		around, err := surroundings()
		if err == nil && !rev.Vetted && around.needsTCP(rev, edge) {
			around.tcp, err = tcp()
		}
		switch {
		case err != nil && rev.Vetted:
			return nil
		case err != nil:
			return proxy.HarmUnknown(err)
		}
		if err := around.fit(rev, c.class, around.http); err != nil || rev.ID != "" {
			return err
		}
		return cmp.Or(c.checkLeftBehind(rev, around), c.checkMembers(ctx, rev, around.replica))
	})
}

// fitEach does to each revision what all ways of confirming share, and then fit.
func fitEach(class *settings.Class, fit func(*kube.Revision) error) proxy.Fit {
	return func(revisions ...*kube.Revision) []error {
		errs := make([]error, len(revisions))
		for i, rev := range revisions {
			errs[i] = proxy.Vet(rev, func(rev *kube.Revision) error {
				rev.Landing = rev.Route.Index
				fitBackendTLS(rev, class)
				fitErrorPage(rev)
				return fit(rev)
			}, class.Edge.EntryPointsFor(rev.Route.Identity()), class.Edge.TLS)
		}
		return errs
	}
}

// surroundings reads the entry points and the HTTP routers of one replica.
func (c *byAPI) surroundings(ctx context.Context) (s surroundings, err error) {
	read := func(ctx context.Context, r traefik.Replica) (surroundings, error) {
		s := surroundings{replica: r, entryPoints: map[string]setup{}}
		var reads errgroup.Group
		reads.Go(func() (err error) {
			s.http, err = c.tables.read(ctx, r, false)
			return err
		})
		entryPoints, err := c.entryPoints(ctx, r)
		for name, e := range entryPoints {
			s.entryPoints[name] = e.setup()
		}
		err = cmp.Or(reads.Wait(), err)
		return s, err
	}
	// Each replica would build the whole list, so only one is asked while it answers promptly.
	if known := c.lastFound.Load(); known != nil {
		prompt, cancel := context.WithTimeout(ctx, promptTime)
		s, err = read(prompt, (*known)[0])
		cancel()
	}
	if s.replica == (traefik.Replica{}) || err != nil {
		s, err = fromAny(ctx, &c.replicas, read)
	}
	return s, err
}

const promptTime = 300 * time.Millisecond

// fromAny asks all replicas, and takes the first one's word.
func fromAny[R fmt.Stringer, T any](ctx context.Context, set *replicas.Set[R], ask func(context.Context, R) (T, error)) (none T, err error) {
	all, err := set.Ready(ctx)
	if err != nil {
		return none, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		from  R
		value T
		err   error
	}
	answers := make(chan answer, len(all))
	for _, r := range all {
		go func() {
			value, err := ask(ctx, r)
			answers <- answer{r, value, err}
		}()
	}
	for range all {
		a := <-answers
		if a.err == nil {
			return a.value, nil
		}
		err = fmt.Errorf("replica %s %w", a.from, a.err)
	}
	return none, err
}

// dialect asks about a revision's own path only if it is new, or Traefik's version has changed.
func (c *byAPI) dialect(ctx context.Context, rev *kube.Revision, usual func() (traefik.Dialect, error)) (traefik.Dialect, error) {
	if rev.Dialect != traefik.Plain {
		if dialect, err := usual(); err != nil || dialect == rev.Dialect {
			return dialect, err
		}
	}
	return c.fleet.Dialect(ctx, rev.Route.Path)
}

func terminatesTLS(edge kube.Edge, r route.Route) bool {
	return edge.TLS != nil && r.Protocol == route.HTTP
}

// entryPointTLS takes one replica's word, since confirmation asks each of them again.
func (c *byAPI) entryPointTLS(ctx context.Context) (*traefik.EntryPointTLS, error) {
	tls, err := fromAny(ctx, &c.replicas, func(ctx context.Context, r traefik.Replica) (*traefik.EntryPointTLS, error) {
		return c.fleet.EntryPointTLS(ctx, r, c.class.Edge.EntryPoints)
	})
	if err != nil {
		return nil, route.Unavailable.Errorf("the route depends on the TLS of Traefik's entry points, and %w", err)
	}
	return tls, nil
}

// checkTLSOptions refuses a route that would have to name the TLS options of several entry points.
func checkTLSOptions(class *traefikv1.TLS, entryPoints *traefik.EntryPointTLS) error {
	if class.Options != nil || entryPoints == nil || len(entryPoints.Options) < 2 {
		return nil
	}
	if entryPoints.Everywhere && class.SecretName == "" && class.CertResolver == "" {
		return nil
	}
	return route.Conflict.Errorf("the class's entry points have different TLS options (%s), and a route can name only one; "+
		"the operator can choose with LIVEROUTE_TLS_OPTIONS", strings.Join(entryPoints.Options, ", "))
}
