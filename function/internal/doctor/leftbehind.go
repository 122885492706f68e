package doctor

import (
	"context"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
)

// checkLeftBehind finds the routes that a change of the settings has put out of reach. The cause of an error is a finding already.
func (v *visit) checkLeftBehind(ctx context.Context) {
	routes := v.Routing.Catalog
	entries, _ := routes.Journal.Read(ctx, v.tenant.Name)
	byCause := map[string][]string{}
	_ = routes.EachLeftBehind(ctx, v.tenant, entries, "", func(_ string, left catalog.LeftBehind) {
		byCause[left.Err.Error()] = append(byCause[left.Err.Error()], left.Identity().String())
	})
	for cause, names := range byCause {
		v.Warn("left-behind", "Add those routes again if you need them, and then delete the old objects.",
			"%d routes, such as %s: %s", len(names), route.Quote(slices.Min(names)), cause)
	}
}
