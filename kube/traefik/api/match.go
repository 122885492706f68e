package api

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/traefik/traefik/v3/pkg/rules"

	"github.com/liveroute/liveroute/events/route"
)

// The parser knows the matchers of both of Traefik's syntaxes.
var parser, _ = rules.NewParser([]string{
	"Host", "HostHeader", "HostRegexp", "Path", "PathPrefix", "PathRegexp", "Method", "ClientIP",
	"Header", "Headers", "HeaderRegexp", "HeadersRegexp", "Query", "QueryRegexp", "HostSNI", "HostSNIRegexp", "ALPN",
})

func (r *Router) parsed() *rules.Tree {
	r.parse.Do(func() {
		parsed, _ := parser.Parse(r.Rule)
		if build, ok := parsed.(rules.TreeBuilder); ok {
			r.tree = build()
		}
	})
	return r.tree
}

// holds evaluates a rule, given the verdict on each of its matchers.
func holds(rule *rules.Tree, verdict func(matcher *rules.Tree) bool) bool {
	switch {
	case rule == nil:
		return false
	case rule.Matcher == "and":
		return holds(rule.RuleLeft, verdict) && holds(rule.RuleRight, verdict)
	case rule.Matcher == "or":
		return holds(rule.RuleLeft, verdict) || holds(rule.RuleRight, verdict)
	}
	return verdict(rule)
}

// Takes reports whether the rule matches a GET for a host and an encoded path, with no header or query of note.
func (r *Router) Takes(host, path string) bool { return r.takesAny(host, readings(path)) }

// readings returns what Traefik may match a rule against for an encoded path. Which it is depends on its version.
func readings(path string) []string {
	return slices.Compact([]string{route.DecodePath(path), route.DecodePath(reservedEscape.ReplaceAllString(path, "%25$1"))})
}

func (r *Router) takesAny(host string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return r.takes(host, path) })
}

// reservedEscape matches the escapes that Traefik keeps since 2.11.25 and 3.4.1.
var reservedEscape = regexp.MustCompile(`%(2[13-9ABCF]|3[ABDF]|40|5[BD])`)

// MayTake reports whether the rule could match any request for a host and a decoded path or, without one, for any path.
// One that cannot be read could.
func (r *Router) MayTake(host, path string) bool {
	if path == "" {
		return r.parsed() == nil || r.matches(host, "", "Host")
	}
	return r.parsed() == nil || r.matches(host, path, "Host", "Path")
}

func (r *Router) takes(host, path string) bool {
	return (!r.Ours() || r.mayCover(host, path)) && r.matches(host, path)
}

// matches lets only the matchers that begin with one of judged fail, if that is set.
func (r *Router) matches(host, path string, judged ...string) bool {
	q := Request{Host: host, Path: path, Method: http.MethodGet}
	return holds(r.parsed(), func(m *rules.Tree) bool {
		excused := judged != nil && !slices.ContainsFunc(judged, func(start string) bool { return strings.HasPrefix(m.Matcher, start) })
		return excused || r.meets(m, q)
	})
}

// matchesOne judges one value of a matcher, for a request with no header or query of note.
func (r *Router) matchesOne(matcher, value string, q Request) bool {
	switch matcher {
	case "Host", "HostHeader", "HostSNI":
		return covers(value, q.Host)
	case "HostRegexp", "HostSNIRegexp":
		return finds(r.hostPattern(value), q.Host)
	case "Path":
		return value == q.Path || finds(r.template(value, "[^/]+", "$"), q.Path)
	case "PathPrefix":
		return strings.HasPrefix(q.Path, value) || finds(r.template(value, "[^/]+", ""), q.Path)
	case "PathRegexp":
		return finds(value, q.Path)
	default:
		return matcher == "Method" && strings.EqualFold(value, q.Method)
	}
}

// mayCover spares a table of thousands of liveroute's own rules from being parsed for each request.
func (r *Router) mayCover(host, path string) bool {
	begins := func(prefix string) bool {
		return strings.HasPrefix(path, prefix) || path == strings.TrimSuffix(prefix, "/")
	}
	return slices.ContainsFunc(r.scanned().prefixes, begins) && (!r.HasHost() || r.Names(host))
}

// TakesServerName reports whether a TCP rule matches a connection for a server name, which may be empty.
func (r *Router) TakesServerName(name string) bool { return r.Meets(Request{Host: name}) }

func (r *Router) takesAnyServerName() bool {
	if !strings.Contains(r.Rule, "HostSNI") {
		return false
	}
	tree := r.parsed()
	return tree != nil && tree.Matcher == "HostSNI" && slices.Equal(tree.Value, []string{"*"})
}

// Names reports whether the rule is for a host by one of its Host matchers.
func (r *Router) Names(host string) bool {
	if r.Ours() {
		return host != "" && r.host == host
	}
	return host != "" && slices.ContainsFunc(r.Values("Host"), func(value string) bool { return covers(value, host) }) && r.MayTake(host, "")
}

// Excludes reports whether the rule has a negated Host matcher for a host.
func (r *Router) Excludes(host string) bool {
	return strings.Contains(r.Rule, "!") && slices.ContainsFunc(values(r.parsed(), "Host", true), func(value string) bool { return covers(value, host) })
}

// HasHost reports whether the rule has a Host matcher.
func (r *Router) HasHost() bool {
	if r.Ours() {
		return r.host != ""
	}
	return len(r.Values("Host")) > 0
}

// Values returns what the rule gives to one kind of matcher, where that is not negated.
func (r *Router) Values(matcher string) []string { return values(r.parsed(), matcher, false) }

func values(rule *rules.Tree, matcher string, negated bool) []string {
	switch {
	case rule == nil:
		return nil
	case rule.Matcher == matcher && rule.Not == negated:
		return rule.Value
	}
	return slices.Concat(values(rule.RuleLeft, matcher, negated), values(rule.RuleRight, matcher, negated))
}

// covers judges a Host matcher, whose wildcard stands for one label, or with two stars for any number.
func covers(value, host string) bool {
	value = strings.ToLower(strings.TrimSuffix(value, "."))
	_, domain, _ := strings.Cut(host, ".")
	suffix, deep := strings.CutPrefix(value, "**")
	return value == "*" || value == host || value == "*."+domain || (deep && strings.HasSuffix(host, suffix))
}

// variable matches {name} and {name:pattern} of the v2 syntax, but not a repetition such as {2}.
var variable = regexp.MustCompile(`\{[A-Za-z_]\w*(?::((?:[^{}]|\{[^{}]*\})*))?\}`)

// template returns the pattern for a value with variables, or nothing if it is literal.
func (r *Router) template(value, unspecified, end string) string {
	if r.RuleSyntax == "v3" || !variable.MatchString(value) {
		return ""
	}
	pattern, literals := "^", variable.Split(value, -1)
	for i, match := range variable.FindAllStringSubmatch(value, -1) {
		if match[1] == "" {
			match[1] = unspecified
		}
		pattern += regexp.QuoteMeta(literals[i]) + "(?:" + match[1] + ")"
	}
	return pattern + regexp.QuoteMeta(literals[len(literals)-1]) + end
}

func (r *Router) hostPattern(value string) string {
	if pattern := r.template(value, "[^.]+", "$"); pattern != "" {
		return pattern
	}
	return value
}

func finds(pattern, text string) bool {
	if pattern == "" {
		return false
	}
	found, _ := regexp.MatchString(pattern, text)
	return found
}
