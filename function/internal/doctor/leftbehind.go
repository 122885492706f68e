package doctor

import (
	"context"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// classOfRecord reads no more of a record than where its route is.
type classOfRecord struct{ class, namespace string }

func (c *classOfRecord) UnmarshalJSON(object []byte) error {
	rec, err := kube.DecodeRecord(object)
	if err == nil && rec.Active != nil {
		*c = classOfRecord{rec.Active.Route.Class, rec.Namespace}
	}
	return err
}

// checkOtherOutputs finds the routes in a kind of object that their class, or all of the tenant's, no longer write.
func (v *visit) checkOtherOutputs(ctx context.Context) {
	for _, scope := range settings.Scopes(v.tenant) {
		for _, output := range []kube.Output{kube.TraefikCRDs, kube.GatewayAPI} {
			read := slices.Contains(v.Settings.OutputsIn(scope), output)
			if read && len(v.Settings.Classes) == 1 {
				continue
			}
			for _, kind := range []kube.Resource{output.Kind(route.HTTP), output.Kind(route.Passthrough)} {
				// Without the CRD or the right, liveroute has written none.
				all, _ := kube.ListReadable(ctx, v.Kube, kind, scope, kube.Query{Labels: kube.TenantLabel + "=" + v.tenant.Name}, func() *classOfRecord { return new(classOfRecord) })
				left := slices.DeleteFunc(all, func(r *classOfRecord) bool {
					now, known := v.Settings.OutputOf(r.class)
					return r.class == "" || !v.tenant.InScope(scope, r.namespace) || (read && (!known || now == output))
				})
				if len(left) > 0 {
					v.warn("left-behind", "Add those routes again if you need them, and then delete the old objects; see docs/gateway.md.",
						"class %s no longer writes %ss, but %d of them remain, as in namespace %s; they go on serving, and cannot be listed or deleted", left[0].class, kind.Kind, len(left), left[0].namespace)
				}
			}
		}
	}
}
