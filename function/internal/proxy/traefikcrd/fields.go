package traefikcrd

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// fields finds out which of Traefik's newer fields the cluster's CRDs have. Traefik logs a warning
// for each use of the older ones at every change. Both work, so where it cannot tell, nothing changes.
type fields struct {
	kube  *kube.Client
	known sync.Map // kube.Resource to knownField
}

type knownField struct {
	kept bool
	at   time.Time
}

// fieldsKnownFor is how soon an upgrade of the CRDs is noticed.
const fieldsKnownFor = time.Minute

func (f *fields) keeps(ctx context.Context, res kube.Resource, namespace string, spec map[string]any, field string) (bool, error) {
	if value, ok := f.known.Load(res); ok && time.Since(value.(knownField).at) < fieldsKnownFor {
		return value.(knownField).kept, nil
	}
	kept, err := f.kube.Keeps(ctx, res, namespace, spec, field)
	if err == nil {
		f.known.Store(res, knownField{kept: kept, at: time.Now()})
	}
	return kept, err
}

func (f *fields) fitClass(ctx context.Context, rev *kube.Revision, edge kube.Edge) {
	if edge.IngressClass == "" {
		rev.ClassField = false
		return
	}
	res := kube.IngressRouteTCPs
	if rev.Route.Protocol == route.HTTP {
		res = kube.IngressRoutes
	}
	spec := map[string]any{"routes": []any{}, "ingressClassName": edge.IngressClass}
	if kept, err := f.keeps(ctx, res, rev.Route.Namespace, spec, "ingressClassName"); err == nil {
		rev.ClassField = kept
	}
}

// fitCAs also needs Traefik to read the field, since CRDs are upgraded first.
func (f *fields) fitCAs(ctx context.Context, rev *kube.Revision, traefikReads func() (bool, error)) {
	fit := func(b *kube.Backend) {
		if b.CA == "" {
			return
		}
		current, err := traefikReads()
		if current {
			current, err = f.keeps(ctx, kube.ServersTransports, rev.Route.Namespace, map[string]any{"rootCAs": []any{map[string]any{"secret": b.CA}}}, "rootCAs")
		}
		if err == nil {
			b.RootCAs = current
		}
	}
	rev.Backends = slices.Clone(rev.Backends)
	for i := range rev.Backends {
		fit(&rev.Backends[i])
	}
	if rev.ErrorPage != nil {
		page := *rev.ErrorPage
		rev.ErrorPage = &page
		fit(rev.ErrorPage)
	}
}

var rootCAsSince = version.MustParseGeneric("3.4.0")

func (c *byAPI) readsRootCAs(ctx context.Context) (bool, error) {
	all, err := c.replicas.Ready(ctx)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	reads := make([]bool, len(all))
	err = kube.Each(ctx, all, func(ctx context.Context, i int, r traefik.Replica) error {
		v, err := c.fleet.Version(ctx, r)
		reads[i] = err == nil && v.AtLeast(rootCAsSince)
		return err
	})
	return !slices.Contains(reads, false), err
}
