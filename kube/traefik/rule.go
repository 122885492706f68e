// Package traefik writes Traefik's rules, and asks its replicas what they serve.
package traefik

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/internal/routers"
)

// Mark ends every rule as a comment, which Traefik ignores and its API echoes.
// A router's name does not change with its backend; its mark does.
type Mark struct {
	Tenant   string
	ID       string
	Revision string
}

func (m Mark) start() routers.Mark { return routers.MarkOf(m.Tenant, m.ID, m.Revision) }

// Rule returns the rule that matches a route's traffic and no other.
func Rule(id route.Identity, d Dialect, m Mark) string {
	return matchers(id, d) + " " + string(m.start()) + " */"
}

// StagedRule returns a rule that matches nothing. Behind it a revision's
// objects can be seen to have reached Traefik before any request needs them.
func StagedRule(protocol route.Protocol, m Mark) string {
	never := `Path("/") && !Path("/")`
	if protocol != route.HTTP {
		never = `ClientIP("0.0.0.0") && !ClientIP("0.0.0.0")`
	}
	return never + " " + string(m.start()) + " staged */"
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
