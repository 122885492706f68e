package claims

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/record"
)

func routeAt(tenant, path string) route.Route {
	return route.Route{Protocol: route.HTTP, Host: "x.example", Path: path, Namespace: "ns-" + tenant}
}

func ticketFor(tenant, path string, life time.Duration) record.Ticket {
	r := routeAt(tenant, path)
	return record.Ticket{Tenant: tenant, ID: r.Identity().ID(), Namespace: r.Namespace, Path: path, Expires: time.Now().Add(life)}
}

// counted returns a census of routes that are written as a tenant's letter and a path. "a?" is a's namespace, unread.
func counted(routes string) census {
	count := census{at: time.Now(), unread: map[string][]string{}}
	for _, text := range strings.Fields(routes) {
		tenant, r := text[:1], routeAt(text[:1], text[1:])
		if r.Path == "?" {
			count.unread[r.Namespace] = []string{tenant}
		} else {
			count.records = append(count.records, &record.Record{Tenant: tenant, Namespace: r.Namespace, ID: r.Identity().ID(), Active: &record.Revision{Route: r}})
		}
	}
	return count
}

// claimIn returns a claim in one of the states below. All but the first are a's.
func claimIn(state string) *record.Claim {
	c := &record.Claim{ClaimKey: record.ClaimKey{Host: "x.example"}, Paths: map[string]string{}, Tickets: map[string]record.Ticket{}}
	if state != "free" {
		c.Tenant, c.Namespaces = "a", []string{"ns-a"}
	}
	switch state {
	case "being taken":
		c.Tickets["t"] = ticketFor("a", "/a", time.Hour)
	case "abandoned":
		c.Tickets["t"] = ticketFor("a", "/a", -time.Hour)
	case "reserved":
		c.Reserved = true
	case "open":
		c.Reserved, c.Depth, c.Paths["/a"] = true, 1, "a"
	}
	return c
}

var states = [6]string{"free", "held", "being taken", "abandoned", "reserved", "open"}

func summary(c *record.Claim, err error) string {
	switch {
	case errors.As(err, new(TakenError)):
		return "taken"
	case err != nil:
		return "refused"
	case c.Tenant == "":
		return "free"
	}
	text := c.Tenant
	if c.Reserved {
		text += "!"
	}
	for _, tenant := range []string{"a", "b"} {
		for _, path := range c.PathsOf(tenant) {
			text += " " + tenant + path
		}
	}
	return text
}

func TestEveryRequestInEveryState(t *testing.T) {
	take := func(tenant, path string) func(*record.Claim, census) (*record.Claim, error) {
		return func(c *record.Claim, count census) (*record.Claim, error) {
			plan, err := planTake(c, ticketFor(tenant, path, time.Hour), &count)
			return plan.claim, err
		}
	}
	release := func(c *record.Claim, count census) (*record.Claim, error) {
		next, _ := fitToRoutes(c, count)
		return next, nil
	}
	reserve := func(tenant string, depth int) func(*record.Claim, census) (*record.Claim, error) {
		return func(c *record.Claim, count census) (*record.Claim, error) {
			return planReserve(c, tenant, depth, count)
		}
	}
	unreserve := func(tenant string) func(*record.Claim, census) (*record.Claim, error) {
		return func(c *record.Claim, count census) (*record.Claim, error) { return planUnreserve(c, tenant, count) }
	}
	const no, taken = "refused", "taken"
	for name, tc := range map[string]struct {
		plan   func(*record.Claim, census) (*record.Claim, error)
		routes string
		want   [6]string // in the order of states
	}{
		"the holder adds":                     {take("a", "/a"), "a/a", [6]string{"a", "a", "a", "a", "a!", "a! a/a"}},
		"a rival adds beside a route":         {take("b", "/b"), "a/a", [6]string{taken, taken, taken, taken, taken, "a! a/a b/b"}},
		"a rival adds below a route":          {take("b", "/a/x"), "a/a", [6]string{taken, taken, taken, taken, taken, taken}},
		"a rival adds, and no route is left":  {take("b", "/a"), "", [6]string{"b", "b", taken, "b", taken, "a! b/a"}},
		"a rival adds, and a cannot be read":  {take("b", "/a"), "a?", [6]string{"b", taken, taken, taken, taken, taken}},
		"a rival's late write is no argument": {take("b", "/a/x"), "a/a b/a/x", [6]string{taken, taken, taken, taken, taken, taken}},
		"release with a route":                {release, "a/a", [6]string{"a", "a", "a", "a", "a!", "a! a/a"}},
		"release without":                     {release, "", [6]string{"free", "free", "a", "free", "a!", "a!"}},
		"release, and a cannot be read":       {release, "a?", [6]string{"free", "a", "a", "a", "a!", "a! a/a"}},
		"release to the one who has routes":   {release, "b/a", [6]string{"b", "b", "a", "b", "a!", "a! b/a"}},
		"the holder opens it":                 {reserve("a", 1), "a/a", [6]string{"a! a/a", "a! a/a", "a! a/a", "a! a/a", "a! a/a", "a! a/a"}},
		"the holder closes it on a guest":     {reserve("a", 0), "a/a b/b", [6]string{"a!", "a!", "a!", "a!", "a!", no}},
		"a rival reserves":                    {reserve("b", 0), "", [6]string{"b!", "b!", no, "b!", no, no}},
		"the holder lets go, with a route":    {unreserve("a"), "a/a", [6]string{"free", "a", "a", "a", "a", "a a/a"}},
		"the holder lets go of what is lost":  {unreserve("a"), "a?", [6]string{"free", "free", "a", "free", "free", "free"}},
		"a rival lets go":                     {unreserve("b"), "a?", [6]string{"free", "a", "a", "a", no, no}},
	} {
		for i, state := range states {
			claim := claimIn(state)
			before := fmt.Sprint(claim.Tenant, claim.Reserved, claim.Depth, claim.Paths, claim.Tickets, claim.Namespaces)
			if got := summary(tc.plan(claim, counted(tc.routes))); got != tc.want[i] {
				t.Errorf("%s, %s: got %q, want %q", name, state, got, tc.want[i])
			}
			if after := fmt.Sprint(claim.Tenant, claim.Reserved, claim.Depth, claim.Paths, claim.Tickets, claim.Namespaces); after != before {
				t.Errorf("%s, %s: the plan changed its input", name, state)
			}
		}
	}
}

func TestCovers(t *testing.T) {
	second, passthrough := routeAt("a", "/a"), route.Route{Protocol: route.Passthrough, Host: "x.example", Namespace: "ns-a"}
	second.Namespace = "second"
	for name, tc := range map[string]struct {
		tenant string
		route  route.Route
		want   [6]bool // in the order of states
	}{
		"the holder's path":  {"a", routeAt("a", "/a/x"), [6]bool{false, true, true, true, true, true}},
		"a new path":         {"a", routeAt("a", "/b"), [6]bool{false, true, true, true, true, false}},
		"passthrough":        {"a", passthrough, [6]bool{false, true, true, true, true, false}},
		"a second namespace": {"a", second, [6]bool{}},
		"a rival":            {"b", routeAt("a", "/a"), [6]bool{}},
	} {
		for i, state := range states {
			if got := covers(claimIn(state), tc.tenant, tc.route); got != tc.want[i] {
				t.Errorf("%s, %s: got %t", name, state, got)
			}
		}
	}
	both := claimIn("being taken")
	both.Namespaces = append(both.Namespaces, second.Namespace)
	if covers(both, "a", second) {
		t.Error("a route is covered that is being added in another namespace")
	}
}

func TestDisputed(t *testing.T) {
	wasOthers := &record.Claim{Tenant: "b", Namespaces: []string{"ns-b"}}
	for _, tc := range []struct {
		state, routes string
		want          bool
	}{
		{"held", "a/a", false}, {"held", "b/b", true}, {"held", "b?", true}, {"held", "c?", false},
		{"open", "b/b", false}, {"open", "b/a/x", true}, {"open", "b/", true},
	} {
		if got := disputed(wasOthers, claimIn(tc.state), "a", counted(tc.routes)); got != tc.want {
			t.Errorf("%+v: got %t", tc, got)
		}
	}
}

func TestAClaimIsBeingGainedWhileItHoldsATicket(t *testing.T) {
	for _, state := range states {
		want := state == "being taken" || state == "abandoned"
		if c := claimIn(state); stillGaining(c, "a") != want || stillGaining(c, "b") {
			t.Errorf("%s: got %t for a and %t for b", state, stillGaining(c, "a"), stillGaining(c, "b"))
		}
	}
}

func TestALostClaimGoesToTheRootsTenant(t *testing.T) {
	if c, _ := fitToRoutes(claimIn("free"), counted("b/b a/ c/c/x")); c.Tenant != "a" {
		t.Errorf("it went to %q", c.Tenant)
	}
}
