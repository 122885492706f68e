package traefik

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

const (
	// rootPriority is for the route without a host or a path. It is below an HTTPRoute for a host,
	// which gets the length of that name plus 2, and above the 1 and 2 that fallbacks have.
	rootPriority = 4
	// mostExceptions keeps a rule's length in bounds.
	mostExceptions = 400
	// unknownHost is one that only a router for any host takes.
	unknownHost = "unknown.liveroute.invalid"
)

// neighbours are other people's HTTP routers on a class's entry points.
type neighbours struct {
	api.Table
	// publicHost is the host of the class's public URL, if it has one.
	publicHost string
	// ours returns liveroute's own there, which may be thousands and seldom matter.
	ours func() api.Table
}

// ranking is how a revision stands among its neighbours.
type ranking struct {
	priority int // 0 for the usual one
	except   []string
}

// rank places a revision so that it takes no request from a neighbour that is not its own by host
// and path. One that is serving already gives up nothing that a client of its URL would miss, nor,
// once it is vetted, a host to a neighbour that came later.
func rank(rev *record.Revision, others neighbours) ranking {
	r, serving := rev.Route, rev.ID != "" && !rev.Unranked
	if r.Protocol != route.HTTP {
		return ranking{}
	}
	usual, host := usualPriority(r.Identity()), cmp.Or(r.Host, others.publicHost)
	between := func(low, high int) api.Table {
		return others.Where(func(n *api.Router) bool { return n.Rank() >= int64(low) && n.Rank() <= int64(high) })
	}
	taking := func(among api.Table, host string) api.Table {
		return among.Where(func(n *api.Router) bool {
			return slices.ContainsFunc(probe.Pages(r), func(page string) bool { return n.Takes(cmp.Or(host, unknownHost), page) })
		})
	}

	priority := usual
	if r.Host == "" && r.Path == "/" {
		overtaking := between(rootPriority, usual-1)
		if taking(overtaking, unknownHost) == nil && (!serving || rev.Priority != 0 || taking(overtaking, host) == nil) {
			priority = rootPriority
		}
	}
	unlifted := priority
	priority = max(priority, lift(r, host, unlifted, others.Table))
	for _, n := range taking(others.Table, host) {
		// Under a parent, the router for this very path comes first, as it would without one.
		if n.IsChild && n.OwnRank > rootPriority && depthBelow(n, host, r) == 0 && (!serving || rev.Priority == int(n.Rank())-1) {
			priority = min(priority, int(n.Rank())-1)
		}
	}
	// Traefik breaks a tie anew at every change, so the neighbour would lose its requests every so often.
	if taking(between(priority, priority), host) != nil && (!serving || rev.Priority == priority-1) {
		priority--
	}

	var result ranking
	if priority != usual {
		result.priority = priority
	}
	outranked := between(math.MinInt, priority)
	if r.Host == "" && priority > usual { // these are lifted too, but only by the next sweep
		outranked = append(outranked, others.ours().Where(func(n *api.Router) bool { return n.HasHost() && n.Rank() <= int64(priority) })...)
	}
	for _, n := range outranked {
		var except []string
		below := partsBelow(n, r)
		if cmp.Or(r.Host, rev.Hostname) == "" && taking(api.Table{n}, unknownHost) == nil {
			except = hostsOf(n, host, func(name string) bool {
				return taking(api.Table{n}, name) != nil || slices.ContainsFunc(below, func(p api.Part) bool { return n.MayTake(name, p.Example) })
			})
		}
		// Only a parent's low rank, or this route's lift, has put these below it.
		wouldWin := n.IsChild || n.Rank() > int64(max(unlifted, usual))
		for _, part := range below {
			if wouldWin && n.MayTake(cmp.Or(host, unknownHost), part.Example) {
				except = append(except, fmt.Sprintf("%s(%q)", part.Matcher, part.Value))
			}
		}
		if rev.Vetted && !wouldWin {
			except = slices.DeleteFunc(except, func(matcher string) bool { return !slices.Contains(rev.Except, matcher) })
		}
		result.except = append(result.except, except...)
	}
	slices.Sort(result.except)
	if result.except = slices.Compact(result.except); len(result.except) == 0 {
		result.except = nil
	}
	return result
}

// lift returns the priority that a route needs to pass the routers whose rank is only the length of a rule that Traefik has
// written: a parent, and one for a shallower path of the route's host. It keeps the order of liveroute's own routes,
// and passes no other router that takes the route's requests.
func lift(r route.Route, host string, unlifted int, others api.Table) (priority int) {
	for _, n := range others {
		takes := slices.ContainsFunc(probe.Pages(r), func(page string) bool { return n.Takes(cmp.Or(host, unknownHost), page) })
		byLength, above := n.IsGenerated() && n.Rank() <= int64(len(n.Rule)), int(n.Rank())+1+len(route.Segments(r.Path))
		switch {
		case n.IsChild:
		case byLength && n.IsParent && r.Host == "" && takes:
			priority = max(priority, above)
		case byLength && n.IsParent && r.Host != "" && (takes || n.Takes(unknownHost, "/")):
			priority = max(priority, above+route.MaxSegments+1) // and so above every route without a host
		case byLength && takes && n.Names(r.Host) && depthBelow(n, host, r) > 0:
			priority = max(priority, int(n.Rank())+depthBelow(n, host, r))
		case takes && n.Rank() >= int64(unlifted):
			return 0
		}
	}
	return priority
}

// depthBelow counts the paths above a route's own that a router takes.
func depthBelow(n *api.Router, host string, r route.Route) (depth int) {
	prefixes := route.Prefixes(r.Path)
	for _, above := range prefixes[:len(prefixes)-1] {
		if n.Takes(cmp.Or(host, unknownHost), above) {
			depth++
		}
	}
	return depth
}

// partsBelow returns a router's matchers for paths that lie below a route's, and take none of its pages.
func partsBelow(n *api.Router, r route.Route) []api.Part {
	return slices.DeleteFunc(n.Parts(), func(part api.Part) bool {
		alone := &api.Router{Rule: fmt.Sprintf("%s(%q)", part.Matcher, part.Value)}
		return !route.Under(part.Example, route.DecodePath(r.Path)) || slices.ContainsFunc(probe.Pages(r), func(page string) bool { return alone.Takes("", page) })
	})
}

// hostsOf returns matchers for the hosts of a router, but for those that cover own. taken tells whether the router
// takes the route's path on a host. Traefik would seek a certificate for the name in a Host matcher, even a negated one.
func hostsOf(n *api.Router, own string, taken func(host string) bool) (matchers []string) {
	for _, site := range n.Sites() {
		if covered, _ := regexp.MatchString("^"+site.Pattern+"$", own); !covered && taken(site.Example) {
			// Each syntax takes the other's spelling for a name that no host has.
			matchers = append(matchers, fmt.Sprintf("HostRegexp(%q)", "^"+site.Pattern+"$"), fmt.Sprintf("HostRegexp(%q)", "{host:"+site.Pattern+"}"))
		}
	}
	return matchers
}
