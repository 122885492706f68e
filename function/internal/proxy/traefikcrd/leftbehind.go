package traefikcrd

import (
	"slices"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/routers"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// checkLeftBehind refuses a route that Traefik has already, from a record that the class no longer reaches.
func (c *byAPI) checkLeftBehind(rev *kube.Revision, s surroundings) error {
	id := rev.Route.Identity()
	own := id.ID()
	copies := slices.Concat(s.http, s.tcp).Where(func(router *routers.Router) bool { return router.IsFor(own) })
	if left := LeftBehind(copies, c.class).First(); left != nil && left.Uses(c.class.Edge.EntryPointsFor(id)) {
		return route.Conflict.Errorf("Traefik has this route already, as the router %q, from a namespace that liveroute no longer uses "+
			"or from another installation; delete lr-%s there", left.Name, own)
	}
	return nil
}

// LeftBehind returns the routers of routes that liveroute wrote in other namespaces than those of a class's tenants.
func LeftBehind(table routers.Table, class *settings.Class) routers.Table {
	places := settings.Places(class.Tenants...)
	return table.Where(func(r *routers.Router) bool {
		_, id := r.Route()
		return route.ValidID(id) && !slices.ContainsFunc(places, func(place string) bool { return namedFor(r, place, id) })
	})
}

// namedFor reports whether a router has the name that Traefik gives one from a record in a place, under any naming.
func namedFor(r *routers.Router, place, id string) bool {
	before, _, _ := strings.Cut(traefik.PlainName(false, r.Name), "-lr-"+id)
	place = strings.Join(strings.FieldsFunc(place, func(c rune) bool { return c == '-' }), "-")
	return settings.Matches(place, before) || slices.ContainsFunc(r.Using, func(entryPoint string) bool {
		namespace, split := strings.CutPrefix(before, traefik.PlainName(false, entryPoint)+"-")
		return split && (settings.Matches(place, namespace) || settings.Matches("conflicted-"+place, namespace))
	})
}
