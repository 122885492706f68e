package traefik

import (
	"fmt"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

func TestRank(t *testing.T) {
	const site = `Host("example.com") && PathPrefix("/")`
	for name, tc := range map[string]struct {
		route, public string
		serving       bool
		rule          string
		priority      int64
		want          string // the priority, and the first exception
	}{
		"the root is below a site":           {route: "/", rule: site, priority: 13, want: "4"},
		"the root stays above a fallback":    {route: "/", rule: "PathPrefix(`/`)", priority: 10, want: "0"},
		"the root gives way to its equal":    {route: "/", rule: "Host(`a.io`)", public: "a.io", priority: 4, want: "3"},
		"a serving root keeps its URL":       {route: "/", public: "example.com", serving: true, rule: site, priority: 13, want: "0"},
		"a serving root leaves another site": {route: "/", public: "hub.example", serving: true, rule: site, priority: 13, want: "4"},
		"a path leaves a site alone":         {route: "/docs", rule: site, priority: 13, want: `0 HostRegexp("^example\\.com$")`},
		"and a wildcard's":                   {route: "/docs", rule: `HostRegexp("^[a-z0-9-\\.]+\\.a\\.io$")`, priority: 8, want: `0 HostRegexp("^.*(?:^[a-z0-9-\\.]+\\.a\\.io$).*$")`},
		"and any pattern's":                  {route: "/docs", rule: `HostRegexp("^(a|b)-io$")`, priority: 8, want: `0 HostRegexp("^.*(?:^(?:a|b)-io$).*$")`},
		"unless it has the URL's host":       {route: "/docs", public: "b-io", rule: `HostRegexp("^(a|b)-io$")`, priority: 8, want: "0"},
		"or every host":                      {route: "/docs", rule: `HostRegexp(".+")`, priority: 8, want: "0"},
		"but not its own URL's host":         {route: "/docs", public: "example.com", rule: site, priority: 13, want: "0"},
		"a host's fallback stays its own":    {route: "/docs", rule: site, priority: 1, want: `0 HostRegexp("^example\\.com$")`},
		"nor a host's other path":            {route: "/docs", rule: "Host(`a.io`) && Path(`/x`)", priority: 9, want: "0"},
		"a serving path gives nothing up":    {route: "/docs", serving: true, rule: site, priority: 13, want: "0"},
		"a host that is no name":             {route: "/docs", rule: "Host(`a\"b`) || Path(`/x`)", priority: 9, want: "0"},
		"a tie goes to the neighbour":        {route: "a.io/app", rule: "Host(`a.io`) && PathPrefix(`/app`)", want: "33"},
		"unless the route was first":         {route: "a.io/app", serving: true, rule: "Host(`a.io`) && PathPrefix(`/app`)", want: "0"},
		"another path is no tie":             {route: "a.io/app", rule: "Host(`a.io`) && PathPrefix(`/api`)", want: "0"},
	} {
		host, path, _ := strings.Cut(tc.route, "/")
		rev := &record.Revision{Route: route.Route{Protocol: route.HTTP, Host: host, Path: "/" + path}}
		if tc.serving {
			rev.ID, rev.Vetted = "serving", true
		}
		ranked := rank(rev, neighbours{Table: api.Table{{Rule: tc.rule, Priority: tc.priority}}, publicHost: tc.public})
		if got := strings.TrimSpace(fmt.Sprint(ranked.priority, " ", append(ranked.except, "")[0])); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestLeftBehind(t *testing.T) {
	const id = "h92a828a75250ec3edb51666"
	class := &Config{Class: &probe.Class{Places: []string{"my-hub"}}}
	for name, want := range map[string]bool{
		"my-hub-lr-" + id + "-0a1b":                      false,
		"websecure-my-hub-lr-" + id + "-0a1b":            false,
		"websecure-conflicted-my-hub-lr-" + id + "-0a1b": false,
		"my-hub_lr-" + id + "_0":                         false,
		"hub-lr-" + id + "-0a1b":                         true,
		"not-my-hub-lr-" + id + "-0a1b":                  true,
	} {
		router := &api.Router{Name: name + "@kubernetescrd", Using: []string{"websecure"}, Rule: `PathPrefix("/") /* liveroute default/` + id + " r1 */"}
		if got := leftBehind(api.Table{router}, class) != nil; got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
