package traefikcrd

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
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
	if c.auto {
		go func() { _, _ = surroundings() }()
	}
	return fitEach(c.class, func(rev *kube.Revision) (err error) {
		c.fitFields(ctx, rev)
		if rev.Dialect, err = c.dialect(ctx, rev, usualDialect); err != nil {
			return err
		}
		if rev.EntryPointTLS = nil; terminatesTLS(edge, rev.Route) {
			if rev.EntryPointTLS, err = entryPointTLS(); err != nil {
				return err
			}
			if err = checkTLSOptions(rev.Route, edge.TLS, rev.EntryPointTLS); err != nil {
				return err
			}
		}
		if rev.Kit = kitFor(rev.Route, c.auto); !c.auto {
			rev.Priority, rev.Except = 0, nil
			return nil
		}
		around, err := surroundings()
		return c.fitAmong(ctx, rev, around, err)
	})
}

// fitAmong ranks a revision, and refuses a new one that would do harm. unread says why the other routers are not known.
func (c *byAPI) fitAmong(ctx context.Context, rev *kube.Revision, around surroundings, unread error) error {
	isNew := rev.ID == ""
	switch {
	case unread != nil && !isNew:
		return nil
	case unread != nil && (terminatesTLS(c.class.Edge, rev.Route) || sharedMembers(rev) != nil):
		return harmUnknown(unread)
	}
	// A route that cannot be ranked is written all the same, so that it serves as soon as Traefik is back.
	ranking := rank(rev, around.neighbours)
	rev.Priority, rev.Except, rev.Unranked = ranking.priority, ranking.except, unread != nil && rev.Route.Protocol == route.HTTP
	if unread != nil || !isNew {
		return nil
	}
	return c.checkHarm(ctx, rev, around)
}

func kitFor(r route.Route, withTraffic bool) trial.Kit {
	switch {
	case withTraffic && r.Protocol != route.TCP:
		return trial.Badge
	case r.Probe != nil:
		return trial.Probes
	}
	return trial.None
}

// fitEach does to each revision what all ways of confirming share, and then fit.
func fitEach(class *settings.Class, fit func(*kube.Revision) error) proxy.Fit {
	return func(revisions ...*kube.Revision) []error {
		errs := make([]error, len(revisions))
		for i, rev := range revisions {
			fitted := *rev
			fitted.Landing = rev.Route.Index
			fitBackendTLS(&fitted, class)
			fitErrorPage(&fitted, class)
			if errs[i] = fit(&fitted); errs[i] == nil {
				*rev = fitted
			}
		}
		return errs
	}
}

// surroundings is the HTTP routers of one replica.
type surroundings struct {
	replica    traefik.Replica
	http       routers.Table
	neighbours neighbours
}

func (c *byAPI) surroundings(ctx context.Context) (s surroundings, err error) {
	read := func(ctx context.Context, r traefik.Replica) (surroundings, error) {
		table, err := c.tables.read(ctx, r, false)
		return surroundings{replica: r, http: table}, err
	}
	// Each replica would build the whole list, so only one is asked while it answers promptly.
	if known := c.lastFound.Load(); known != nil {
		prompt, cancel := context.WithTimeout(ctx, promptTime)
		s, err = read(prompt, (*known)[0])
		cancel()
	}
	if s.replica == (traefik.Replica{}) || err != nil {
		s, err = fromAny(ctx, c, read)
	}
	s.neighbours = c.neighboursIn(s.http)
	return s, err
}

func (c *byAPI) neighboursIn(table routers.Table) (n neighbours) {
	n.Table = table.Where(func(r *routers.Router) bool { return !r.Ours() && r.Uses(c.class.Edge.EntryPoints) })
	if c.class.PublicURL != nil {
		n.publicHost = c.class.PublicURL.Hostname()
	}
	return n
}

const promptTime = 300 * time.Millisecond

// fromAny asks all replicas, and takes the first one's word.
func fromAny[T any](ctx context.Context, c *byAPI, ask func(context.Context, traefik.Replica) (T, error)) (none T, err error) {
	all, err := c.replicas.Ready(ctx)
	if err != nil {
		return none, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		from  traefik.Replica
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
	tls, err := fromAny(ctx, c, func(ctx context.Context, r traefik.Replica) (*traefik.EntryPointTLS, error) {
		return c.fleet.EntryPointTLS(ctx, r, c.class.Edge.EntryPoints)
	})
	if err != nil {
		return nil, route.Unavailable.Errorf("the route depends on the TLS of Traefik's entry points, and %w", err)
	}
	return tls, nil
}

// checkTLSOptions refuses a route that Traefik would serve without the TLS
// options meant for it, such as a demand for client certificates.
func checkTLSOptions(r route.Route, class *traefikv1.TLS, entryPoints *traefik.EntryPointTLS) error {
	var options []string
	switch {
	case class.Options != nil && *class.Options == traefikv1.TLSOptionRef{Name: "default"}:
	case class.Options != nil:
		options = []string{class.Options.Name}
	case entryPoints != nil:
		options = entryPoints.Options
	}
	switch {
	case len(options) > 0 && r.Host == "":
		return route.Invalid.Errorf("host is required, since Traefik applies the TLS options %s only to a route with a host; "+
			"the operator can set LIVEROUTE_HOST, or do without the options with LIVEROUTE_TLS_OPTIONS=default", options[0])
	case len(options) > 1 && (!entryPoints.Everywhere || class.SecretName != "" || class.CertResolver != ""):
		return route.Conflict.Errorf("the class's entry points have different TLS options (%s), and a route can name only one; "+
			"the operator can choose with LIVEROUTE_TLS_OPTIONS", strings.Join(options, ", "))
	}
	return nil
}
