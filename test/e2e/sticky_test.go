package e2e

import (
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events/route"
)

// browser returns a client with cookies, which asks the replicas in turn and names the backends that answer.
func (e *env) browser() func(path string) string {
	// A client's own jar would keep each replica's cookies apart.
	client, jar, site := &http.Client{Timeout: time.Minute}, must(cookiejar.New(nil))(e), &url.URL{Scheme: "http", Host: "site.example"}
	return func(path string) string {
		names := map[string]bool{}
		for i := range 10 {
			req := must(http.NewRequestWithContext(e.Context(), http.MethodGet, "http://"+e.traefiks[i%len(e.traefiks)].Web+path, nil))(e)
			for _, cookie := range jar.Cookies(site) {
				req.AddCookie(cookie)
			}
			resp, err := client.Do(req)
			e.ok(err)
			jar.SetCookies(site, resp.Cookies())
			names[resp.Header.Get(backendHeader)], _ = true, resp.Body.Close()
		}
		return strings.Join(slices.Sorted(maps.Keys(names)), " ")
	}
}

func TestSticky(t *testing.T) {
	for _, confirm := range []string{"auto", "traffic"} {
		t.Run(confirm, func(t *testing.T) { onBothLines(t, setup{vars: vars{"LIVEROUTE_CONFIRM": confirm}}, testSticky) })
	}
}

func testSticky(e *env) {
	for _, name := range []string{"blue-1", "blue-2", "green-1"} {
		e.podIn(e.ns, name, name[:len(name)-2])
	}
	e.service("blue")
	split := func(blue int, sticky bool) obj {
		return obj{"path": "/app", "sticky": sticky, "destinations": []obj{
			{"target": "http://blue", "weight": blue}, {"selector": obj{"app": "green"}, "port": backendPort, "weight": 100 - blue},
		}}
	}
	e.add(split(60, false))
	e.eventually(func() error { return is("without a cookie", e.browser()("/app"), "blue-1 blue-2 green-1") })
	stop := e.steadyTraffic("/app", "blue-1", "blue-2", "green-1")
	e.add(split(60, true))
	stop()

	byPod := map[string]func(string) string{}
	for range 10 {
		visit := e.browser()
		byPod[visit("/app")] = visit
	}
	equal(e, "what the browsers saw", strings.Join(slices.Sorted(maps.Keys(byPod)), "|"), "blue-1|blue-2|green-1")
	e.add(split(20, true))
	for pod, visit := range byPod {
		equal(e, "after the weights changed", visit("/app"), pod)
	}
	before := e.versions()
	e.add(split(20, true))
	equal(e, "a sweep's repairs", len(e.sweep().Repaired), 0)
	equal(e, "versions", e.versions(), before)
	other := split(50, false)
	other["path"] = "/other"
	e.post(other).refused(route.Conflict, "Service blue")
	e.add(split(0, true))
	equal(e, "after its destination has gone", byPod["blue-1"]("/app"), "green-1")

	e.says(0, "add /one http://blue --sticky")
	equal(e, "a Service's pods in one browser", len(strings.Fields(e.browser()("/one"))), 1)
	e.post(obj{"protocol": "passthrough", "host": "a.example", "target": "blue:80", "sticky": true}).refused(route.Invalid, "sticky")
	e.add(split(20, true))
	e.says(0, "delete /app /one")
	e.awaitKinds("")
}
