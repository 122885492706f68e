package api

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/traefik/traefik/v3/pkg/rules"
)

// Request is one that a client could send, or for a TCP router only its server name.
type Request struct {
	Host, Path, Method string
	// given are the Header, Query and ALPN matchers that it meets, as conditionOf writes them.
	given []string
}

func (q Request) String() string {
	return strings.TrimSpace(q.Method + " " + q.Host + q.Path + " " + strings.Join(q.given, " "))
}

func conditionOf(matcher *rules.Tree) string {
	return fmt.Sprintf("%s%q", strings.TrimSuffix(matcher.Matcher, "s"), matcher.Value) // Headers is Header in the v2 syntax
}

// mostRequests bounds the work for a rule with many alternatives.
const mostRequests = 256

// Requests derives one for each alternative of the rule. host is for those that name none. whole is false if some
// alternative gives none, as one with a pattern or a client's address may not.
func (r *Router) Requests(tcp bool, host string) (all []Request, whole bool) {
	ways := alternatives(r.parsed())
	for _, way := range ways {
		q := Request{Host: host, Path: "/", Method: http.MethodGet}
		if tcp {
			q = Request{Host: host}
		}
		for _, m := range slices.DeleteFunc(slices.Clone(way), func(m *rules.Tree) bool { return m.Not }) {
			switch value := m.Value[0]; m.Matcher {
			case "Host", "HostHeader", "HostSNI":
				if value != "*" {
					q.Host = strings.ToLower(strings.TrimSuffix(strings.NewReplacer("**", "any", "*", "any").Replace(value), "."))
				}
			case "HostRegexp":
				if domain := anyBelow.FindStringSubmatch(value); domain != nil {
					q.Host = "any" + strings.ReplaceAll(domain[1], `\`, "")
				}
			case "Path", "PathPrefix":
				q.Path = slices.MaxFunc([]string{q.Path, value}, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
			case "Method":
				q.Method = strings.ToUpper(value)
			case "Header", "Headers", "Query", "ALPN":
				q.given = append(q.given, conditionOf(m))
			}
		}
		if !slices.ContainsFunc(way, func(m *rules.Tree) bool { return !r.meets(m, q) || r.hasTemplate(m) }) {
			all = append(all, q)
		}
	}
	return all, len(all) == len(ways) && len(ways) > 0
}

// anyBelow matches the pattern that Traefik writes for a wildcard host.
var anyBelow = regexp.MustCompile(`^\^\[[^]]+\]\+((?:\\\.[\w-]+)+)\$$`)

func (r *Router) hasTemplate(m *rules.Tree) bool {
	return !m.Not && strings.HasPrefix(m.Matcher, "Path") && r.template(m.Value[0], "", "") != ""
}

// Hosts returns the only ones that the rule can match, or nil if it is not kept to any by name.
func (r *Router) Hosts() (hosts []string) {
	for _, way := range alternatives(r.parsed()) {
		i := slices.IndexFunc(way, func(m *rules.Tree) bool {
			return !m.Not && (m.Matcher == "Host" || m.Matcher == "HostSNI") && !strings.Contains(m.Value[0], "*")
		})
		if i < 0 {
			return nil
		}
		hosts = append(hosts, strings.ToLower(way[i].Value[0]))
	}
	return hosts
}

// alternatives returns the sets of matchers of which a rule needs any one. It returns none if they are too many.
func alternatives(rule *rules.Tree) (ways [][]*rules.Tree) {
	switch {
	case rule == nil:
	case rule.Matcher == "or" || rule.Matcher == "and":
		left, right := alternatives(rule.RuleLeft), alternatives(rule.RuleRight)
		if left == nil || right == nil || (rule.Matcher == "and" && len(left)*len(right) > mostRequests) {
			return nil
		}
		if rule.Matcher == "or" {
			return slices.Concat(left, right)
		}
		for _, a := range left {
			for _, b := range right {
				ways = append(ways, slices.Concat(a, b))
			}
		}
	case rule.Not || strings.HasPrefix(rule.Matcher, "Header") || strings.HasPrefix(rule.Matcher, "Query"):
		return [][]*rules.Tree{{rule}}
	default: // in the v2 syntax, each value is an alternative
		for _, value := range rule.Value {
			ways = append(ways, []*rules.Tree{{Matcher: rule.Matcher, Value: []string{value}}})
		}
	}
	return ways
}

// Meets reports whether the rule matches a request.
func (r *Router) Meets(q Request) bool { return r.meetsBut(q) }

// MayMeet reports whether the rule could match a request, for some client or by a pattern for its headers or query.
func (r *Router) MayMeet(q Request) bool {
	if q.given == nil {
		return r.meetsBut(q, "ClientIP")
	}
	return r.meetsBut(q, "ClientIP", "HeaderRegexp", "HeadersRegexp", "QueryRegexp")
}

// meetsBut takes some kinds of matcher to be met.
func (r *Router) meetsBut(q Request, excused ...string) bool {
	return (!r.Ours() || q.Path == "" || r.mayCover(q.Host, q.Path)) &&
		holds(r.parsed(), func(m *rules.Tree) bool { return slices.Contains(excused, m.Matcher) || r.meets(m, q) })
}

func (r *Router) meets(m *rules.Tree, q Request) bool {
	given := q.given != nil && slices.Contains(q.given, conditionOf(m))
	return m.Not != (given || slices.ContainsFunc(m.Value, func(value string) bool { return r.matchesOne(m.Matcher, value, q) }))
}
