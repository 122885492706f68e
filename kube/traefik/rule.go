// Package traefik writes Traefik's rules, and asks its replicas what they serve.
package traefik

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/liveroute/liveroute/events/route"
)

// Mark ends every rule as a comment, which Traefik ignores and its API echoes.
// A router's name does not change with its backend; its mark does.
type Mark struct {
	Tenant   string
	ID       string
	Revision string
}

const markStart = "/* liveroute "

// route is the start of the comment that all revisions of a route share or,
// without an ID, all routes of the tenant.
func (m Mark) route() string {
	if m.ID == "" {
		return markStart + m.Tenant + "/"
	}
	return markStart + m.Tenant + "/" + m.ID + " "
}

// on reports whether rule bears the mark, as far as that is filled in. Only the
// last comment counts, since a quoted path may look like one.
func (m Mark) on(rule string) bool {
	i := strings.LastIndex(rule, markStart)
	return i >= 0 && strings.HasPrefix(rule[i:], m.route()+m.Revision)
}

// Rule returns the rule that matches a route's traffic and no other.
func Rule(id route.Identity, d Dialect, m Mark) string {
	return matchers(id, d) + " " + m.route() + m.Revision + " */"
}

// StagedRule returns a rule that matches nothing. Behind it a revision's
// objects can be seen to have reached Traefik before any request needs them.
func StagedRule(protocol route.Protocol, m Mark) string {
	never := `Path("/") && !Path("/")`
	if protocol != route.HTTP {
		never = `ClientIP("0.0.0.0") && !ClientIP("0.0.0.0")`
	}
	return never + " " + m.route() + m.Revision + " staged */"
}

// matchers quotes as Go does: Traefik parses a rule as a Go expression, so a
// caller's text cannot end such a string.
func matchers(id route.Identity, d Dialect) string {
	switch id.Protocol {
	case route.TCP:
		return `HostSNI("*")`
	case route.Passthrough:
		return "HostSNI(" + strconv.Quote(id.Host) + ")"
	case route.HTTP:
	}
	path := `PathPrefix("/")`
	if id.Path != "/" {
		var either []string
		for _, s := range d.spellings(route.DecodePath(id.Path)) {
			either = append(either, fmt.Sprintf("Path(%q) || PathPrefix(%q)", s, s+"/"))
		}
		path = strings.Join(either, " || ")
	}
	if id.Host == "" {
		return path
	}
	return fmt.Sprintf("Host(%q) && (%s)", id.Host, path)
}

// Priority ranks a route as Traefik would rank the plainest rule for it, so
// that other people's routes keep their traffic. A route without a host ranks
// by depth alone, from 15 to 27, below the shortest rule with a host.
func Priority(id route.Identity) int {
	switch {
	case id.Protocol == route.TCP:
		return 0 // Traefik ranks a catch-all last
	case id.Protocol == route.Passthrough:
		return len("HostSNI(``)") + len(id.Host)
	case id.Host == "":
		return len("PathPrefix(`/`)") + len(route.Segments(id.Path))
	default:
		return len("Host(``) && PathPrefix(``)") + len(id.Host) + len(route.DecodePath(id.Path))
	}
}
