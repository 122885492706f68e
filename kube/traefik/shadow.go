package traefik

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/traefik/traefik/v3/pkg/config/runtime"
	"github.com/traefik/traefik/v3/pkg/rules"

	"github.com/liveroute/liveroute/events/route"
)

// Table is a replica's HTTP routers, with other people's rules parsed.
type Table struct {
	ours   map[string][]LiveRouter // by the start of their mark
	theirs []parsedRouter
}

type parsedRouter struct {
	LiveRouter
	rule *rules.Tree
}

// NewTable leaves out the routers that get no traffic, and those whose rules it cannot parse.
func NewTable(routers []LiveRouter) Table {
	t := Table{ours: map[string][]LiveRouter{}}
	parser, _ := rules.NewParser([]string{
		"Host", "HostHeader", "HostRegexp", "Path", "PathPrefix", "PathRegexp", "Method", "ClientIP",
		"Header", "Headers", "HeaderRegexp", "HeadersRegexp", "Query", "QueryRegexp",
	})
	for _, r := range routers {
		if mark := markPattern.FindStringSubmatch(r.Rule); mark != nil {
			t.ours[mark[1]] = append(t.ours[mark[1]], r)
		} else if parsed, err := parser.Parse(r.Rule); err == nil && r.Status != runtime.StatusDisabled && !strings.HasSuffix(r.Name, "@internal") {
			if build, ok := parsed.(rules.TreeBuilder); ok {
				t.theirs = append(t.theirs, parsedRouter{r, build()})
			}
		}
	}
	return t
}

// markPattern matches the mark of an active revision.
var markPattern = regexp.MustCompile(`(` + regexp.QuoteMeta(markStart) + `\S+ )\w+ \*/$`)

// Shadow returns the name of someone else's router that would get a plain GET
// meant for a route of ours, or nothing.
func (t Table) Shadow(m Mark, host, path string) string {
	path = strings.TrimSuffix(route.DecodePath(path), "/") + "/"
	for _, ours := range t.ours[m.route()] {
		for _, r := range t.theirs {
			shared := slices.ContainsFunc(r.Using, func(name string) bool { return slices.Contains(ours.Using, name) })
			// Traefik 2 reports no priority for a router that is ranked by its rule's length.
			if shared && (r.TLS == nil) == (ours.TLS == nil) && cmp.Or(r.Priority, len(r.Rule)) >= ours.Priority && matches(r.rule, host, path) {
				return r.Name
			}
		}
	}
	return ""
}

// matches judges a rule for a GET without headers or a query.
func matches(rule *rules.Tree, host, path string) bool {
	switch rule.Matcher {
	case "and":
		return matches(rule.RuleLeft, host, path) && matches(rule.RuleRight, host, path)
	case "or":
		return matches(rule.RuleLeft, host, path) || matches(rule.RuleRight, host, path)
	}
	return rule.Not != slices.ContainsFunc(rule.Value, func(value string) bool {
		switch rule.Matcher {
		case "Host", "HostHeader":
			return strings.EqualFold(value, host)
		case "HostRegexp":
			return finds(value, host)
		case "Path":
			return value == path
		case "PathPrefix":
			return strings.HasPrefix(path, value)
		case "PathRegexp":
			return finds(value, path)
		default:
			return rule.Matcher == "Method" && strings.EqualFold(value, "GET")
		}
	})
}

func finds(pattern, text string) bool {
	found, _ := regexp.MatchString(pattern, text)
	return found
}
