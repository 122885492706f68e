package gatewayapi

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/internal/lanes"
	"github.com/liveroute/liveroute/kube"
)

// fewRoutes is how many are worth listings of their own, in place of one of all routes.
const fewRoutes = 8

// neighbours lists the other HTTPRoutes and TLSRoutes for one inquiry.
type neighbours struct {
	kube *kube.Client
	many bool
	// listings holds a *listing for each shelf.
	listings sync.Map
}

// shelf is what one listing covers. Without a namespace, that is all of them.
type shelf struct {
	kind              kube.Resource
	namespace, labels string
}

type listing struct {
	mu   sync.Mutex // guards the rest
	read time.Time
	index
	err error
}

// around returns the routes that may compete with a revision, as they were at most a second ago.
func (n *neighbours) around(ctx context.Context, rev *kube.Revision) (neighbourhood, error) {
	shelves := n.shelvesOf(rev)
	all := make(neighbourhood, len(shelves))
	return all, kube.Each(ctx, shelves, func(_ context.Context, i int, s shelf) (err error) {
		all[i], err = n.list(ctx, s)
		if apierrors.IsNotFound(err) { // the write then says what is missing
			return nil
		}
		return proxy.ListingNeighbours(err)
	})
}

func (n *neighbours) shelvesOf(rev *kube.Revision) []shelf {
	r := rev.Route
	kind := kube.GatewayAPI.Kind(r.Protocol)
	if n.many {
		return []shelf{{kind: kind}}
	}
	ours := proxy.HostSelector(r.Host)
	if r.Protocol == route.HTTP {
		ours = proxy.PathSelectors(r.Path)[1]
	}
	shelves := []shelf{{kind: kind, labels: kube.ManagedByLabel + "!=" + kube.Manager}, {kind: kind, labels: ours}}
	if r.Protocol == route.HTTP && r.Host == "" && r.Path != "/" {
		shelves = append(shelves, shelf{kind: kind, labels: proxy.AnyHostSelector})
	}
	seen := map[string]bool{r.Namespace: true}
	for _, b := range rev.Backends {
		joined := r.Namespace + "-" + b.Service
		for i := range len(joined) {
			// These are the namespaces in which a Service could have the same joined name.
			if other := joined[:i]; b.Service != "" && joined[i] == '-' && !seen[other] && !strings.HasSuffix(other, "-") && len(other) < 64 {
				seen[other], shelves = true, append(shelves, shelf{kind: kind, namespace: other})
			}
		}
	}
	return shelves
}

func (n *neighbours) list(ctx context.Context, s shelf) (index, error) {
	stored, _ := n.listings.LoadOrStore(s, new(listing))
	l := stored.(*listing)
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.read) > time.Second {
		l.index, l.err = lanes.Shared(ctx, n.kube, fmt.Sprint("list ", s.kind.Plural), s, func(ctx context.Context) (index, error) {
			objects, err := kube.ListReadable(ctx, n.kube, s.kind, s.namespace, kube.Query{Labels: s.labels, Cached: true}, func() *neighbour { return new(neighbour) })
			return indexOf(objects...), err
		})
		l.read = time.Now()
	}
	return l.index, l.err
}
