package catalog

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/journal"
	"github.com/liveroute/liveroute/function/internal/metrics"
	"github.com/liveroute/liveroute/kube/fair"
)

// Census is a metrics.Census. It asks no proxy.
func (c *Catalog) Census(ctx context.Context) map[string]metrics.Count {
	var mu sync.Mutex
	counts := map[string]metrics.Count{}
	fair.All(ctx, slices.Collect(maps.Keys(c.Settings.Tenants)), func(ctx context.Context, tenant string) {
		entries, err := c.Journal.Read(ctx, tenant)
		if err != nil {
			return
		}
		count := metrics.Count{Routes: map[string]int{string(route.Ready): 0, string(route.Pending): 0, string(journal.Lost): 0}}
		for _, e := range entries.All {
			if e.Route != nil && e.Route.Status.Reason == "" {
				count.Routes[e.State()]++
			}
			if e.InDoubt() {
				count.Owed++
			}
		}
		mu.Lock()
		defer mu.Unlock()
		counts[tenant] = count
	})
	return counts
}
