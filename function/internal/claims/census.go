package claims

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// othersTime is how long a tenant waits for the listing of a namespace that is not its own.
const othersTime = 2 * time.Second

// countAll looks for a claim's routes wherever there could be any.
func (reg *Registry) countAll(ctx context.Context, claim *record.Claim, asker *settings.Tenant) (census, error) {
	places := slices.Concat(settings.Places(reg.Settings.Classes[claim.Class].Tenants...), claim.Namespaces)
	slices.Sort(places)
	return reg.count(ctx, claim, asker, slices.Compact(places))
}

// count lists a claim's routes in some places. One that cannot be read is no
// error, since that would let one tenant's fault stop the others. asker may be nil.
func (reg *Registry) count(ctx context.Context, claim *record.Claim, asker *settings.Tenant, places []string) (census, error) {
	count := census{at: time.Now(), unread: map[string][]string{}}
	var mu sync.Mutex // guards unread
	lists := make([][]*record.Record, len(places))
	err := fair.Each(ctx, places, func(ctx context.Context, i int, place string) error {
		if asker == nil || !slices.Contains(asker.Places(), place) {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, othersTime)
			defer cancel()
		}
		found, err := reg.routesUnder(ctx, claim.ClaimKey, settings.ScopeOf(place))
		switch {
		case slices.ContainsFunc(found.unreadable, func(u record.Unreadable) bool { return reg.holds(place, u.Tenant, u.Namespace) }):
			return route.Conflict.Errorf("%s has a route that this version of liveroute cannot read", claim)
		case err == nil:
			for _, rec := range found.records {
				if reg.holds(place, rec.Tenant, rec.Namespace) {
					lists[i] = append(lists[i], inPlace(rec, place))
				}
			}
		case slices.Contains(claim.Namespaces, place):
			tenants := reg.mayHaveRoutes(ctx, claim, place, apierrors.IsForbidden(err))
			mu.Lock()
			defer mu.Unlock()
			count.unread[place] = tenants
		}
		return nil
	})
	count.records = slices.Concat(lists...)
	return count, err
}

type routesFound struct {
	records    []*record.Record
	unreadable []record.Unreadable
}

// routesUnder lists a claim's routes in a scope, and keeps of each only what a claim needs.
func (reg *Registry) routesUnder(ctx context.Context, key record.ClaimKey, scope string) (routesFound, error) {
	return fair.Shared(ctx, reg.Store.Readings, "list the routes of "+key.String(), [2]any{key, scope}, func(ctx context.Context) (found routesFound, err error) {
		found.unreadable, err = reg.Store.EachRecord(ctx, scope, record.Selection{Claim: &key}, func(rec *record.Record) {
			if rec.Phase().Routed() && !record.IsSentinel(rec.ID) {
				r := route.Route{Protocol: rec.Active.Route.Protocol, Path: rec.Active.Route.Path}
				found.records = append(found.records, &record.Record{Namespace: rec.Namespace, ID: rec.ID, Tenant: rec.Tenant, Active: &record.Revision{Route: r}})
			}
		})
		return found, err
	})
}

// holds reports whether a tenant's route in a namespace counts for a place, even one that the settings no longer name.
func (reg *Registry) holds(place, tenant, namespace string) bool {
	t := reg.Settings.Tenants[tenant]
	if settings.IsPattern(place) && t != nil && slices.Contains(t.Patterns, place) {
		return t.PlaceOf(namespace) == place
	}
	return place == namespace || (kube.PlaceMatches(place, namespace) && (t == nil || !t.Reaches(namespace)))
}

// inPlace returns a record as a claim sees it. A claim notes a pattern, and not
// each namespace that it reaches, so that a user's first route costs it no write.
func inPlace(rec *record.Record, place string) *record.Record {
	placed := *rec
	placed.Namespace = place
	return &placed
}

// mayHaveRoutes returns those of a claim's tenants that may have routes in a place that cannot be read.
//
// The API server forbids a deleted namespace just as it does one whose RoleBinding
// is gone and whose routes serve on. Only the proxy can tell the two apart.
func (reg *Registry) mayHaveRoutes(ctx context.Context, claim *record.Claim, place string, forbidden bool) []string {
	holders := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq([]string{claim.Tenant}, maps.Values(claim.Paths)))))
	if !forbidden {
		return reg.withinReach(holders, place, claim.Class)
	}
	return slices.DeleteFunc(holders, func(name string) bool {
		// Without the namespace in its settings, the operator has cut the tenant loose from it.
		t := reg.Settings.Tenants[name]
		return t == nil || !slices.Contains(t.Places(), place) || reg.Settings.Classes[claim.Class].IsMet(ctx, probe.Lacks{Tenant: name})
	})
}

// withinReach returns the tenants that may use a place, or all of them if the settings no longer name it.
func (reg *Registry) withinReach(tenants []string, place, class string) []string {
	if !slices.Contains(settings.Places(reg.Settings.Classes[class].Tenants...), place) {
		return tenants
	}
	return slices.DeleteFunc(tenants, func(name string) bool {
		t := reg.Settings.Tenants[name]
		return t != nil && !slices.Contains(t.Places(), place)
	})
}
