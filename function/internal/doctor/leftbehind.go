package doctor

import (
	"context"
	"maps"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
)

// checkLeftBehind finds the routes that a change of the settings has put out of reach. The cause of an error is a finding already.
func (v *visit) checkLeftBehind(ctx context.Context) {
	routes := v.Routing.Catalog
	entries, _ := routes.Journal.Read(ctx, v.tenant.Name)
	outside, _ := routes.LeftOutside(ctx, v.tenant, entries, "")
	all := slices.Collect(maps.Values(outside))
	for _, scope := range settings.Scopes(v.tenant) {
		inside, _ := routes.LeftBehindIn(ctx, v.tenant, scope, "")
		all = slices.AppendSeq(all, maps.Values(inside))
	}
	byCause := map[string][]string{}
	for _, left := range all {
		byCause[left.Err.Error()] = append(byCause[left.Err.Error()], left.Identity().String())
	}
	for cause, names := range byCause {
		v.Warn("left-behind", "Add those routes again if you need them, and then delete the old objects.",
			"%d routes, such as %s: %s", len(names), route.Quote(slices.Min(names)), cause)
	}
}
