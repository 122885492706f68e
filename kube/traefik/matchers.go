package traefik

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// ruleFor returns the rule that matches a route's traffic and no other.
func ruleFor(id route.Identity, d string, m api.Mark) string {
	return matchers(id, d) + " " + string(m) + " */"
}

// stagedRule returns a rule that matches nothing. Behind it a revision's
// objects can be seen to have reached Traefik before any request needs them.
func stagedRule(protocol route.Protocol, m api.Mark) string {
	never := `Path("/") && !Path("/")`
	if protocol != route.HTTP {
		never = `ClientIP("0.0.0.0") && !ClientIP("0.0.0.0")`
	}
	return never + " " + string(m) + " staged */"
}

// matchers quotes as Go does: Traefik parses a rule as a Go expression, so a
// caller's text cannot end such a string.
func matchers(id route.Identity, d string) string {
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
		for _, s := range spellings(d, route.DecodePath(id.Path)) {
			either = append(either, fmt.Sprintf("Path(%q) || PathPrefix(%q)", s, s+"/"))
		}
		path = strings.Join(either, " || ")
	}
	if id.Host == "" {
		return path
	}
	return fmt.Sprintf("Host(%q) && (%s)", id.Host, path)
}

// usualPriority ranks a route as Traefik would rank the plainest rule for it, so
// that other people's routes keep their traffic. A route without a host ranks
// by depth alone, from 15 to 27, below the shortest rule with a host.
func usualPriority(id route.Identity) int {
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

// plainName returns text as it stands in a router's name under the default naming.
func plainName(tcp bool, text string) string {
	if tcp {
		return text
	}
	return strings.Join(strings.FieldsFunc(text, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsNumber(c) }), "-")
}
