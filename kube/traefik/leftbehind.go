package traefik

import (
	"slices"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// checkLeftBehind refuses a route that Traefik has already, from a record that the class no longer reaches.
func (p *byAPI) checkLeftBehind(rev *record.Revision, s surroundings) error {
	id := rev.Route.Identity()
	own := id.ID()
	copies := slices.Concat(s.byRoute[own], s.tcp.Where(func(router *api.Router) bool { return router.ID() == own }))
	if left := leftBehind(copies, p.Config).First(); left != nil && left.Uses(p.entryPointsFor(id)) {
		return route.Conflict.Errorf("Traefik has this route already, as the router %q, from a namespace that liveroute no longer uses "+
			"or from another installation; delete lr-%s there", left.Name, own)
	}
	return nil
}

// leftBehind returns the routers of routes that liveroute wrote in other namespaces than those of a class's tenants.
func leftBehind(table api.Table, config *Config) api.Table {
	return table.Where(func(r *api.Router) bool {
		_, id := r.Route()
		return route.ValidID(id) && !slices.ContainsFunc(config.Places, func(place string) bool { return namedFor(r, place, id) })
	})
}

// namedFor reports whether a router has the name that Traefik gives one from a record in a place, under any naming.
func namedFor(r *api.Router, place, id string) bool {
	before, _, _ := strings.Cut(plainName(false, r.Name), "-lr-"+id)
	place = strings.Join(strings.FieldsFunc(place, func(c rune) bool { return c == '-' }), "-")
	return kube.PlaceMatches(place, before) || slices.ContainsFunc(r.Using, func(entryPoint string) bool {
		namespace, split := strings.CutPrefix(before, plainName(false, entryPoint)+"-")
		return split && (kube.PlaceMatches(place, namespace) || kube.PlaceMatches("conflicted-"+place, namespace))
	})
}
