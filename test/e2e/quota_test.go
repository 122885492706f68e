package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
)

// atOnce makes n calls at the same time, and counts their answers by status.
func atOnce(n int, call func(i int) response) map[int]int {
	answers, counts := make([]func() response, n), map[int]int{}
	for i := range answers {
		answers[i] = inBackground(func() response { return call(i) })
	}
	for _, answer := range answers {
		counts[answer().status]++
	}
	return counts
}

func split(path string, targets ...string) obj {
	var destinations []obj
	for _, target := range targets {
		destinations = append(destinations, obj{"target": target})
	}
	return obj{"path": path, "destinations": destinations}
}

func TestQuotas(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	a, b := e.twoTeams("host: a.example, maxRoutes: 5", "host: b.example, maxServices: 3")
	ofA, ofB, other := a.pod("a"), b.pod("b"), b.pod("other")
	counts := atOnce(20, func(i int) response { return a.post(to(fmt.Sprint("/", i), ofA.url)) })
	equal(t, "answers", fmt.Sprint(counts), "map[201:5 403:15]")
	a.post(to("/more", ofA.url)).refused(route.Forbidden, "maxRoutes", "5")
	a.chpAdd("/user/ada", ofA.url).want(http.StatusCreated)
	contains(t, a.warnings(), "RouteHeld", "maxRoutes")
	kept := a.list()[0]
	a.add(to(kept.Path, ofA.url+"/v2"))
	equal(t, "the doctor's canary is refused", strings.Contains(a.diagnosis(), "maxRoutes"), false)
	a.deleteID(kept.ID).want(http.StatusNoContent)
	got, _ := a.batch("?dryRun=true", obj{"add": []any{to("/x", ofA.url), to("/y", ofA.url)}})
	equal(t, "of two more in a dry run, those that fit", strings.Count(got, "create"), 1)
	a.add(to("/last", ofA.url))
	for _, query := range []string{"?dryRun=true", ""} {
		got, _ = a.batch(query, obj{"add": []any{to("/next", ofA.url)}, "delete": []any{obj{"path": "/last"}}})
		equal(t, "one for another, at the quota", got, "create; delete; ")
	}

	b.add(split("/two", ofB.url, other.url))
	b.post(split("/more", ofB.url, other.url)).refused(route.Forbidden, "maxServices", "3")
	b.add(to("/one", ofB.url))
	b.add(to("/one", other.url))
	b.post(split("/one", ofB.url, other.url)).refused(route.Forbidden, "maxServices")
	b.wantServed("b.example/one", "other")
	b.service("b")
	b.add(to("/own", "http://b"))
	equal(t, "routes", b.paths(), "b.example/one b.example/own b.example/two")
}

// Each instance counts before the other has written.
func TestAQuotaHoldsAcrossInstances(t *testing.T) {
	e := onTraefik3(t, setup{race: true, replicas: 1, roles: tenantRoles})
	a, _ := e.twoTeams("host: a.example, maxRoutes: 3, maxServices: 3", "")
	one, two := a.pod("one"), a.pod("two")
	a.add(to("/first", one.url))
	a.add(to("/second", one.url))
	slow, proxy := e.proxied(nil)
	for name, loser := range map[string]obj{"a new route": to("/loser", one.url), "a change": split("/first", one.url, two.url)} {
		reached, release := proxy.hold(func(r *http.Request) bool { return isWrite(r) && strings.Contains(r.URL.Path, "/ingressroutes") })
		answer := inBackground(func() response { return slow.as(a.token).post(loser) })
		<-reached
		winner := a.add(to("/winner", one.url))
		release()
		answer().refused(route.Forbidden, "quota")
		equal(t, "after "+name+", routes", a.paths(), "a.example/first a.example/second a.example/winner")
		equal(t, "and Services", strings.Count(a.kinds(), "Service"), 3)
		equal(t, "and repairs", len(a.sweep().Repaired), 0)
		a.wantServed("a.example/first", "one")
		a.deleteID(winner.ID).want(http.StatusNoContent)
	}
}

func TestOneTenantCannotHoldEverySlot(t *testing.T) {
	e := onTraefik3(t, setup{race: true, replicas: 1, roles: tenantRoles})
	a, b := e.twoTeams("host: a.example", "host: b.example, maxRequests: 1")
	f := e.startFunction(vars{"LIVEROUTE_MAX_REQUESTS": "3", "LIVEROUTE_TIMEOUT": "2m"})
	hold := func(tenant team, path string) {
		inBackground(func() response {
			return f.as(tenant.token).post(obj{"path": path, "destinations": []obj{{"selector": obj{"app": "nobody"}, "port": backendPort}}})
		})
		e.eventually(func() error { return is("it is written", strings.Contains(tenant.paths(), path), true) })
	}
	for _, path := range []string{"/1", "/2", "/3"} {
		hold(a, path)
	}
	f.as(a.token).post(nil).refused(route.Unavailable, "LIVEROUTE_MAX_REQUESTS")
	f.as(b.token).add(to("/b", b.pod("b").url))
	f.as("wrong").post(nil).refused(route.Unauthenticated)
	hold(b, "/1")
	equal(t, "Retry-After", f.as(b.token).post(nil).refused(route.Unavailable, "maxRequests").header.Get("Retry-After"), "1")
	f.as("broom").call(http.MethodPost, "/v1/sweep?x=1", nil).refused(route.Invalid) // which it had to be let in for
}

// provisionalAdd is an add that has written the last route of a quota, and is held before it counts again.
type provisionalAdd struct {
	team
	route   obj
	writer  *function
	release func()
	answer  func() response
	// addRival adds a route that has not seen this one, and so goes past the quota.
	addRival func()
}

// eachProvisionalAdd runs a test for a route with children, and for one that serves as soon as its record is written.
func eachProvisionalAdd(t *testing.T, test func(provisionalAdd)) {
	for name, target := range map[string]string{"to a pod": "pod/a:" + strconv.Itoa(backendPort), "to a Service": "http://a"} {
		t.Run(name, func(t *testing.T) {
			e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
			a, _ := e.twoTeams("host: a.example, maxRoutes: 2", "")
			a.pod("a")
			a.service("a")
			a.add(to("/first", target))
			slow, proxy := e.proxied(nil)
			var written atomic.Bool
			reached, release := proxy.hold(func(r *http.Request) bool {
				return strings.HasSuffix(r.URL.Path, "/ingressroutes") && written.Swap(written.Load() || isWrite(r)) && !isWrite(r)
			})
			add := provisionalAdd{team: a, route: to("/last", target), writer: slow, release: release}
			add.answer = inBackground(func() response { return slow.as(a.token).post(add.route) })
			<-reached
			add.addRival = func() {
				unlimited := strings.Replace(string(must(os.ReadFile(e.setup.vars["LIVEROUTE_CONFIG"]))(t)), "maxRoutes: 2", "", 1)
				e.startFunction(vars{"LIVEROUTE_CONFIG": e.file(unlimited)}).as(a.token).add(to("/rival", target))
			}
			test(add)
		})
	}
}

func TestARouteThatWasAnnouncedIsNotTakenBack(t *testing.T) {
	eachProvisionalAdd(t, func(a provisionalAdd) {
		a.add(a.route)
		a.addRival()
		a.release()
		a.answer().want(http.StatusOK)
		a.wantServed("a.example/last", "a")
	})
}

func TestAnEqualRequestDoesNotSlipPastAQuota(t *testing.T) {
	eachProvisionalAdd(t, func(a provisionalAdd) {
		a.addRival()
		a.post(a.route).refused(route.Forbidden, "maxRoutes")
		a.post(to("/last", "http://a/other")).refused(route.Forbidden, "maxRoutes")
		a.release()
		a.answer().refused(route.Forbidden, "maxRoutes")
		equal(a.T, "routes", a.paths(), "a.example/first a.example/rival")
		a.wantFacts(events.TypeReady, 2)
	})
}

func TestAWriterGoesOnAfterAnotherHasMadeItsRouteFinal(t *testing.T) {
	eachProvisionalAdd(t, func(a provisionalAdd) {
		a.post(a.route).want(http.StatusOK)
		a.release()
		a.answer().want(http.StatusCreated)
		equal(a.T, "repairs", len(a.sweep().Repaired), 0)
	})
}

func TestASweepTakesBackAProvisionalRoutePastAQuota(t *testing.T) {
	eachProvisionalAdd(t, func(a provisionalAdd) {
		a.addRival()
		a.sweep()
		equal(a.T, "routes", a.paths(), "a.example/first a.example/rival")
		a.release()
		a.answer().refused(route.Forbidden, "maxRoutes")
		a.wantFacts(events.TypeReady, 2)
	})
}

func TestASweepFinishesAProvisionalRoute(t *testing.T) {
	eachProvisionalAdd(t, func(a provisionalAdd) {
		a.writer.process.Kill()
		a.pending(idOf("a.example", "/last"), "has yet to be checked")
		equal(a.T, "repairs", len(a.sweep().Repaired), 1)
		a.wantFacts(events.TypeReady, 2)
		a.wantServed("a.example/last", "a")
		equal(a.T, "repairs of the next sweep", len(a.sweep().Repaired), 0)
	})
}
