package traefikcrd

import (
	"context"
	"fmt"
	"strings"
	"sync"

	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// Fit notes in each revision how the replicas read its path, and what TLS their
// entry points have. It asks only where that matters.
func (c *Confirmer) Fit(ctx context.Context, revisions ...*kube.Revision) []error {
	usualDialect := sync.OnceValues(func() (traefik.Dialect, error) { return c.fleet.Dialect(ctx, "/+") })
	entryPointTLS := sync.OnceValues(func() (*traefik.EntryPointTLS, error) { return c.entryPointTLS(ctx) })
	fit := func(rev kube.Revision) (_ kube.Revision, err error) {
		if rev.Dialect, err = c.dialect(ctx, &rev, usualDialect); err != nil {
			return rev, err
		}
		rev.EntryPointTLS = nil
		if !c.terminatesTLS(&rev) {
			return rev, nil
		}
		if rev.EntryPointTLS, err = entryPointTLS(); err != nil {
			return rev, err
		}
		return rev, checkTLSOptions(rev.Route, c.edge.TLS, rev.EntryPointTLS)
	}
	errs := make([]error, len(revisions))
	for i, rev := range revisions {
		var fitted kube.Revision
		if fitted, errs[i] = fit(*rev); errs[i] == nil {
			*rev = fitted
		}
	}
	return errs
}

// dialect asks about a revision's own path only if it is new, or Traefik's version has changed.
func (c *Confirmer) dialect(ctx context.Context, rev *kube.Revision, usual func() (traefik.Dialect, error)) (traefik.Dialect, error) {
	if rev.Dialect != traefik.Plain {
		if dialect, err := usual(); err != nil || dialect == rev.Dialect {
			return dialect, err
		}
	}
	return c.fleet.Dialect(ctx, rev.Route.Path)
}

func (c *Confirmer) terminatesTLS(rev *kube.Revision) bool {
	return c.edge.TLS != nil && rev.Route.Protocol == route.HTTP
}

// entryPointTLS takes the first replica's word, since confirmation asks each of them again.
func (c *Confirmer) entryPointTLS(ctx context.Context) (*traefik.EntryPointTLS, error) {
	replicas, err := c.fleet.Replicas(ctx)
	if err != nil {
		return nil, route.Unavailable.Errorf("%w", err)
	}
	type answer struct {
		from traefik.Replica
		tls  *traefik.EntryPointTLS
		err  error
	}
	answers := make(chan answer, len(replicas))
	for _, r := range replicas {
		go func() {
			tls, err := c.fleet.EntryPointTLS(ctx, r, c.edge.EntryPoints)
			answers <- answer{r, tls, err}
		}()
	}
	for range replicas {
		a := <-answers
		if a.err == nil {
			return a.tls, nil
		}
		err = fmt.Errorf("replica %s %w", a.from, a.err)
	}
	return nil, route.Unavailable.Errorf("the route depends on the TLS of Traefik's entry points, and %w", err)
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
