package gateway

import (
	"cmp"
	"context"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// neighbours lists the other HTTPRoutes and TLSRoutes for one call.
type neighbours struct {
	kube *kube.Client
	many bool
	// fresh is how long a listing is used.
	fresh    time.Duration
	listings fair.Cache[listSource, listing]
}

type listing struct {
	index
	err error
}

// listSource is what one listing covers. Without a namespace, that is all of them.
type listSource struct {
	kind              kube.Resource
	namespace, labels string
}

// around returns the routes that may compete with a revision.
func (n *neighbours) around(ctx context.Context, rev *record.Revision) (neighbourhood, error) {
	sources := n.sourcesOf(rev)
	all := make(neighbourhood, len(sources))
	return all, fair.Each(ctx, sources, func(_ context.Context, i int, s listSource) (err error) {
		all[i], err = n.list(ctx, s)
		if apierrors.IsNotFound(err) { // the write then says what is missing
			return nil
		}
		return probe.ListingNeighbours(err)
	})
}

func (n *neighbours) sourcesOf(rev *record.Revision) []listSource {
	r := rev.Route
	kind := kinds.Of(r.Protocol)
	if n.many {
		return []listSource{{kind: kind}}
	}
	ours := record.HostSelector(r.Host)
	if r.Protocol == route.HTTP {
		ours = record.PrefixSelector(r.Path)
	}
	sources := []listSource{{kind: kind, labels: kube.ManagedByLabel + "!=" + kube.Manager}, {kind: kind, labels: ours}}
	if r.Protocol == route.HTTP && r.Host == "" && r.Path != "/" {
		sources = append(sources, listSource{kind: kind, labels: record.AnyHostSelector})
	}
	seen := map[string]bool{r.Namespace: true}
	for _, b := range rev.Backends {
		joined := r.Namespace + "-" + b.Service
		for i := range len(joined) {
			// These are the namespaces in which a Service could have the same joined name.
			if other := joined[:i]; b.Service != "" && joined[i] == '-' && !seen[other] && !strings.HasSuffix(other, "-") && len(other) < 64 {
				seen[other], sources = true, append(sources, listSource{kind: kind, namespace: other})
			}
		}
	}
	return sources
}

func (n *neighbours) list(ctx context.Context, s listSource) (index, error) {
	what := "list " + s.kind.Plural
	l, err := n.listings.Load(ctx, what, s, n.fresh, func(ctx context.Context) (listing, error) {
		all, err := fair.Shared(ctx, n.kube.Readings, what, s, func(ctx context.Context) (index, error) {
			objects, err := kube.ListReadable[neighbour](ctx, n.kube, s.kind, s.namespace, kube.Query{Labels: s.labels, Cached: true})
			return indexOf(objects...), err
		})
		return listing{all, err}, ctx.Err()
	})
	return l.index, cmp.Or(err, l.err)
}
