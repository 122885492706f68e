package doctor

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// checkOtherOutputs finds the routes in a kind of object that their class, or all of the tenant's, no longer write.
func (v *visit) checkOtherOutputs(ctx context.Context) {
	for _, scope := range settings.Scopes(v.tenant) {
		for _, output := range v.Store.Outputs {
			if read := slices.Contains(v.Store.KindsIn(scope), output.Kinds()); !read || len(v.Settings.Classes) > 1 {
				for _, kind := range output.Kinds().Records() {
					v.checkLeftBehind(ctx, scope, kind, read)
				}
			}
		}
	}
}

// checkLeftBehind is told whether the function reads the kind in that scope at all.
func (v *visit) checkLeftBehind(ctx context.Context, scope string, kind kube.Resource, read bool) {
	var last *record.Record
	left := 0
	// Without the CRD or the right, liveroute has written none.
	_ = kube.Scan(ctx, v.Store.Client, kind, scope, kube.Query{Labels: record.TenantLabel + "=" + v.tenant.Name}, func(object json.RawMessage) {
		if rec, err := v.Store.Decode(object); err == nil && rec.Active != nil && v.tenant.InScope(scope, rec.Namespace) && (!read || rec.LeftBehind()) {
			last, left = rec, left+1
		}
	})
	if left > 0 {
		v.Warn("left-behind", "Add those routes again if you need them, and then delete the old objects; see docs/gateway.md.",
			"class %s no longer writes %ss, but %d of them remain, as in namespace %s; they go on serving, and cannot be listed or deleted", last.Class(), kind.Kind, left, last.Namespace)
	}
}
