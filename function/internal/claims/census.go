package claims

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// othersTime is how long a tenant waits for the listing of a namespace that is not its own.
const othersTime = 2 * time.Second

// countAll looks for a claim's routes wherever there could be any.
func (g *Registry) countAll(ctx context.Context, claim *kube.Claim, asker *settings.Tenant) (census, error) {
	namespaces := slices.Concat(settings.Namespaces(g.Classes.Get(claim.Class).Tenants), claim.Namespaces)
	slices.Sort(namespaces)
	return g.count(ctx, claim, asker, slices.Compact(namespaces))
}

// count lists a claim's routes in some namespaces. One that cannot be read is no
// error, since that would let one tenant's fault stop the others. asker may be nil.
func (g *Registry) count(ctx context.Context, claim *kube.Claim, asker *settings.Tenant, namespaces []string) (census, error) {
	count := census{at: time.Now(), unread: map[string][]string{}}
	var mu sync.Mutex // guards unread
	lists := make([][]*kube.Record, len(namespaces))
	err := kube.Each(ctx, namespaces, func(ctx context.Context, i int, namespace string) error {
		if asker == nil || !slices.Contains(asker.Namespaces, namespace) {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, othersTime)
			defer cancel()
		}
		records, unreadable, err := g.Kube.Records(ctx, namespace, kube.Selection{Claim: &claim.ClaimKey})
		switch {
		case len(unreadable) > 0:
			return route.Conflict.Errorf("%s has a route that this version of liveroute cannot read", claim)
		case err == nil:
			lists[i] = slices.DeleteFunc(records, func(rec *kube.Record) bool { return !rec.Phase().Routed() })
		case slices.Contains(claim.Namespaces, namespace):
			tenants := g.mayHaveRoutes(ctx, claim, namespace, apierrors.IsForbidden(err))
			mu.Lock()
			defer mu.Unlock()
			count.unread[namespace] = tenants
		}
		return nil
	})
	count.records = slices.Concat(lists...)
	return count, err
}

// mayHaveRoutes returns those of a claim's tenants that may have routes in a namespace that cannot be read.
//
// The API server forbids a deleted namespace just as it does one whose RoleBinding
// is gone and whose routes serve on. Only the proxy can tell the two apart.
func (g *Registry) mayHaveRoutes(ctx context.Context, claim *kube.Claim, namespace string, forbidden bool) []string {
	holders := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq([]string{claim.Tenant}, maps.Values(claim.Paths)))))
	if !forbidden {
		return g.withinReach(holders, namespace, claim.Class)
	}
	return slices.DeleteFunc(holders, func(name string) bool {
		// Without the namespace in its settings, the operator has cut the tenant loose from it.
		t := g.Settings.Tenants[name]
		return t == nil || !slices.Contains(t.Namespaces, namespace) || g.Classes.Get(claim.Class).Check(ctx, proxy.Lacks{Tenant: name})[0].Passed()
	})
}

// withinReach returns the tenants that may use a namespace, or all of them if the settings no longer name it.
func (g *Registry) withinReach(tenants []string, namespace, class string) []string {
	if !slices.Contains(settings.Namespaces(g.Classes.Get(class).Tenants), namespace) {
		return tenants
	}
	return slices.DeleteFunc(tenants, func(name string) bool {
		t := g.Settings.Tenants[name]
		return t != nil && !slices.Contains(t.Namespaces, namespace)
	})
}
