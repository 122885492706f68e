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
			return slices.ContainsFunc(probe.Pages(r), func(page string) bool { return n.Takes(host, page) })
		})
	}

	priority := usual
	if r.Host == "" && r.Path == "/" {
		overtaking := between(rootPriority, usual-1)
		if taking(overtaking, unknownHost) == nil && (!serving || rev.Priority != 0 || taking(overtaking, host) == nil) {
			priority = rootPriority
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
	if r.Host != "" {
		return result
	}
	for _, n := range between(math.MinInt, priority) {
		if taking(api.Table{n}, unknownHost) == nil {
			result.except = append(result.except, hostsOf(n, host, func(name string) bool { return taking(api.Table{n}, name) != nil })...)
		}
	}
	if rev.Vetted {
		result.except = slices.DeleteFunc(result.except, func(matcher string) bool { return !slices.Contains(rev.Except, matcher) })
	}
	slices.Sort(result.except)
	if result.except = slices.Compact(result.except); len(result.except) == 0 {
		result.except = nil
	}
	return result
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
