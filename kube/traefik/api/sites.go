package api

import (
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/liveroute/liveroute/events/route"
)

// Site is the hosts that one of a rule's matchers takes.
type Site struct {
	// Pattern is to match a whole host. It captures nothing, which Traefik 2 forbids.
	Pattern string
	Example string
}

// Sites returns those of the rule's Host and HostRegexp matchers.
func (r *Router) Sites() (all []Site) {
	for _, value := range r.Values("Host") {
		switch name, err := route.NormalHost("", strings.TrimLeft(value, "*.")); {
		case err != nil || name == "":
		case strings.HasPrefix(value, "**."):
			all = append(all, Site{`.+\.` + regexp.QuoteMeta(name), "any." + name})
		case strings.HasPrefix(value, "*."):
			all = append(all, Site{`[^.]+\.` + regexp.QuoteMeta(name), "any." + name})
		default:
			all = append(all, Site{regexp.QuoteMeta(name), name})
		}
	}
	for _, value := range r.Values("HostRegexp") {
		pattern := r.hostPattern(value)
		if tree, err := syntax.Parse(pattern, syntax.Perl); err == nil {
			all = append(all, Site{".*(?:" + withoutCaptures(pattern) + ").*", strings.ToLower(example(tree))})
		}
	}
	return all
}

// Part is the paths that one of a rule's matchers takes.
type Part struct{ Matcher, Value, Example string }

// Parts returns those of the rule's matchers for paths.
func (r *Router) Parts() (all []Part) {
	for _, matcher := range []string{"Path", "PathPrefix"} {
		for _, value := range r.Values(matcher) {
			all = append(all, Part{matcher, value, value})
		}
	}
	for _, value := range r.Values("PathRegexp") {
		if tree, err := syntax.Parse(strings.TrimPrefix(value, "(?i)"), syntax.Perl); err == nil {
			all = append(all, Part{"PathRegexp", value, example(tree)})
		}
	}
	return all
}

// groupOrLiteral matches what opens a group, and the escapes and classes in which a parenthesis opens none.
var groupOrLiteral = regexp.MustCompile(`\(\?P?<\w+>|\(\??|\\.|\[(?:\\.|[^\]\\])*\]`)

func withoutCaptures(pattern string) string {
	return groupOrLiteral.ReplaceAllStringFunc(pattern, func(token string) string {
		if token[0] == '(' && token != "(?" {
			return "(?:"
		}
		return token
	})
}

// example returns a text that a pattern matches, with the characters of a host where it has a choice.
func example(pattern *syntax.Regexp) (text string) {
	switch pattern.Op {
	case syntax.OpLiteral:
		return string(pattern.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpCharClass:
		const choice = "abcdefghijklmnopqrstuvwxyz0123456789-."
		return regexp.MustCompile(pattern.String()).FindString(choice)
	case syntax.OpRepeat:
		return strings.Repeat(example(pattern.Sub[0]), max(pattern.Min, 1))
	case syntax.OpAlternate:
		return example(pattern.Sub[0])
	default:
		for _, part := range pattern.Sub {
			text += example(part)
		}
		return text
	}
}
