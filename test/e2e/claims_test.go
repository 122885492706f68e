package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/liveroute/liveroute/events/route"
)

func (e *env) claims() []corev1.ConfigMap {
	return must(e.cluster.Client.CoreV1().ConfigMaps(e.ns).List(e.Context(), metav1.ListOptions{LabelSelector: "liveroute.dev/claim"}))(e).Items
}

// expireTickets stands in for the minutes after which a crashed writer's tickets run out.
func (e *env) expireTickets() {
	for _, claim := range e.claims() {
		claim.Data["claim"] = regexp.MustCompile(`"expires":"\d{4}`).ReplaceAllString(claim.Data["claim"], `"expires":"2000`)
		must(e.cluster.Client.CoreV1().ConfigMaps(e.ns).Update(e.Context(), &claim, metav1.UpdateOptions{}))(e)
	}
}

func (f *function) deleteID(id string) response {
	return f.call(http.MethodDelete, "/v1/routes/"+id, nil)
}

// countCreated counts records from now on, even one that is written for a moment.
func (e *env) countCreated() *atomic.Int32 {
	records := e.cluster.Dynamic.Resource(ingressRoutes).Namespace(e.ns)
	// Without a version, a watch on this etcd times out unless some route changes within 3 s.
	version := must(records.List(e.Context(), metav1.ListOptions{}))(e).GetResourceVersion()
	watcher := must(watchtools.NewRetryWatcherWithContext(e.Context(), version, &cache.ListWatch{WatchFuncWithContext: records.Watch}))(e)
	var n atomic.Int32
	go func() {
		for event := range watcher.ResultChan() {
			if event.Type == watch.Added {
				n.Add(1)
			}
		}
	}()
	return &n
}

func TestRaceForAHost(t *testing.T) {
	e := onTraefik3(t, setup{race: true, roles: tenantRoles})
	a, b := e.twoTeams("", "")
	teams, targets := []team{a, b}, []backend{a.pod("alpha"), b.pod("beta")}
	created := [2]*atomic.Int32{a.countCreated(), b.countCreated()}
	var wins [2]int
	for round := range 50 {
		var answers [2]response
		inFlight(2, 2, func(i int) { answers[i] = teams[i].post(at("prize.example", fmt.Sprint("/", i), targets[i].url)) })
		winner := 0
		if answers[1].status == http.StatusCreated {
			winner = 1
		}
		wins[winner]++
		answers[1-winner].refused(route.Conflict, "prize.example")
		id := answers[winner].want(http.StatusCreated).result().ID
		e.wantServed(fmt.Sprint("prize.example/", winner), teams[winner].name)
		e.wantServed(fmt.Sprint("prize.example/", 1-winner), "")
		teams[winner].deleteID(id).want(http.StatusNoContent)
		if equal(t, "claims", len(e.claims()), 0); t.Failed() {
			t.Fatal("in round", round)
		}
	}
	e.eventually(func() error {
		return is("records ever written", [2]int{int(created[0].Load()), int(created[1].Load())}, wins)
	})
	t.Log("wins:", wins)
}

func TestLifeOfAClaim(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	a, b := e.twoTeams("", "")
	mine, theirs := a.pod("alpha"), b.pod("beta")
	rivalGets := func(status int) {
		t.Helper()
		if r := b.post(at("x.example", "/", theirs.url)).want(status); status == http.StatusCreated {
			b.deleteID(r.result().ID).want(http.StatusNoContent)
		}
	}

	ids := make([]string, 20)
	inFlight(len(ids), 10, func(i int) {
		r := a.post(at("x.example", fmt.Sprint("/", i), mine.url))
		equal(t, string(r.body), r.status, http.StatusCreated)
		ids[i] = strings.TrimPrefix(r.header.Get("Location"), "/v1/routes/")
	})
	inFlight(len(ids)-1, 10, func(i int) { equal(t, "delete", a.deleteID(ids[i+1]).status, http.StatusNoContent) })
	rivalGets(http.StatusConflict)
	a.deleteID(ids[0]).want(http.StatusNoContent)
	rivalGets(http.StatusCreated)

	// A held claim costs no write, so the last route's delete may free the host under a route that
	// is about to be written. That route takes the host again, or else leaves nothing behind.
	slow, proxy := e.proxied(nil)
	for _, rivalComesFirst := range []bool{true, false} {
		last := a.add(at("x.example", "/last", mine.url)).ID
		reached, release := proxy.hold(writes("ingressroutes"))
		adding := inBackground(func() response { return slow.as(a.token).post(at("x.example", "/next", mine.url)) })
		<-reached
		a.deleteID(last).want(http.StatusNoContent)
		if !rivalComesFirst {
			release()
			adding().want(http.StatusCreated)
			rivalGets(http.StatusConflict)
			continue
		}
		rival := b.add(at("x.example", "/", theirs.url)).ID
		release()
		adding().refused(route.Conflict, "another tenant")
		e.wantServed("x.example/next", "beta")
		equal(t, "the loser's objects", a.kinds(), "")
		b.deleteID(rival).want(http.StatusNoContent)
	}

	a.deletePod("alpha")
	a.awaitKinds("")
	equal(t, "claims that the collector left", a.sweep().Claims, 1)

	reached, _ := proxy.hold(writes("ingressroutes"))
	mine = a.pod("alpha-2")
	inBackground(func() response { return slow.as(a.token).post(at("x.example", "/crash", mine.url)) })
	<-reached
	slow.process.Kill()
	equal(t, "claims freed while the crashed write could still arrive", a.sweep().Claims, 0)
	e.expireTickets()
	equal(t, "claims that a crash left", a.sweep().Claims, 1)

	a.add(at("x.example", "/", mine.url))
	a.deletePod("alpha-2")
	a.awaitKinds("")
	rivalGets(http.StatusCreated) // without waiting for a sweep
	equal(t, "claims", len(e.claims()), 0)
}

func TestReservingAndOpeningAHost(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	e.service("traefik", func(s *corev1.Service) { s.Spec.Selector, s.Spec.Type = nil, corev1.ServiceTypeLoadBalancer })
	must(cluster.Kubectl(t.Context(), "", "-n", e.ns, "patch", "service", "traefik", "--subresource=status", "-p", `{"status":{"loadBalancer":{"ingress":[{"ip":"203.0.113.7"}]}}}`))(t)
	equal(t, "the url of a route without a host", e.add(to("/a", e.pod("a").url)).Status.URL, "http://203.0.113.7/a")
	a, b := e.twoTeams("", "")
	mine, theirs := a.pod("alpha"), b.pod("beta")
	claim := func(team team, method string, body any) response {
		return team.call(method, "/v1/claims/Shared.example", body)
	}
	text := func(r response) string { return strings.TrimSpace(string(r.want(http.StatusOK).body)) }

	reserved := `{"class":"default","host":"shared.example","owned":true,"reserved":true,"depth":0,"address":"203.0.113.7"}`
	equal(t, "claim", text(claim(a, http.MethodPut, nil)), reserved)
	a.sweep()
	equal(t, "claim", text(claim(a, http.MethodGet, nil)), reserved)
	b.post(at("shared.example", "/team-b", theirs.url)).refused(route.Conflict)

	own := a.add(at("shared.example", "/team-a/x", mine.url)).ID
	contains(t, text(claim(a, http.MethodPut, obj{"depth": "1"})), `"depth":1,"paths":["/team-a"]`)
	guest := b.add(at("shared.example", "/team-b/app", theirs.url)).ID
	e.wantServed("shared.example/team-b/app", "beta")
	contains(t, text(claim(b, http.MethodGet, nil)), `"owned":false,"reserved":false,"depth":1,"paths":["/team-b"]`)
	b.post(at("shared.example", "/team-a", theirs.url)).refused(route.Conflict, "path /team-a on host shared.example")
	b.post(at("shared.example", "/", theirs.url)).refused(route.Conflict)
	a.post(at("shared.example", "/team-b/app/login", mine.url)).refused(route.Conflict)
	a.post(obj{"protocol": "passthrough", "host": "shared.example", "target": mine.server.Address}).refused(route.Conflict, "passthrough")
	claim(a, http.MethodPut, obj{"depth": 0}).refused(route.Conflict, "other tenants have routes")
	claim(a, http.MethodPut, obj{"depth": 13}).refused(route.Invalid, "depth")

	a.deleteID(own).want(http.StatusNoContent)
	b.deleteID(b.add(at("shared.example", "/team-a", theirs.url)).ID).want(http.StatusNoContent)
	claim(a, http.MethodDelete, nil).want(http.StatusNoContent)
	e.wantServed("shared.example/team-b/app", "beta")
	b.deleteID(guest).want(http.StatusNoContent)
	claim(a, http.MethodGet, nil).refused(route.NotFound)
	equal(t, "claims", len(e.claims()), 0)
}

func TestAddingAFileKeepsEveryRoute(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	second, other := e.inNamespace(), e.inNamespace()
	e.watch(second, other)
	a := e.pod("a")
	plain, proxy := e.proxied(nil)
	plain.deleteID(plain.add(at("gone.example", "/", a.url)).ID)
	old := plain.add(at("old.example", "/app", a.url))
	plain.add(to("/no-host", a.url))
	equal(t, "calls about claims without a file", strings.Contains(fmt.Sprint(used(proxy.take())), "configmaps"), false)

	before := e.versions()
	config := vars{"LIVEROUTE_CONFIG": e.file(fmt.Sprintf("tenants: {default: {namespaces: [%s, %s]}, other: {tokenFile: %s, namespaces: [%s]}}", e.ns, second.ns, e.file("other"), other.ns))}
	f := e.startFunction(config)
	equal(t, "routes", string(encode(f.list())), string(encode(plain.list())))
	equal(t, "revision", f.add(old).Status.Revision, old.Status.Revision)
	f.sweep()
	equal(t, "versions", e.versions(), before)
	f.as("other").post(at("old.example", "/app/x", other.pod("b").url)).refused(route.Conflict)

	instances, places := []*function{f, e.startFunction(config)}, []obj{{"target": a.url}, {"target": second.pod("c").url, "namespace": second.ns}}
	for round := range 20 {
		var statuses [2]int
		inFlight(2, 2, func(i int) {
			places[i]["host"] = fmt.Sprint("twice-", round, ".example")
			statuses[i] = instances[i].post(places[i]).status
		})
		equal(t, "one route in two namespaces at once", statuses[0]+statuses[1], http.StatusCreated+http.StatusConflict)
	}
	equal(t, "routes", len(f.list()), 22)
}
