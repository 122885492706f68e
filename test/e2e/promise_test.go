package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// inFlight calls do for 0 to n-1, a number at a time. do must not end the test.
func inFlight(n, atOnce int, do func(i int)) {
	var next atomic.Int32
	var wg sync.WaitGroup
	for range atOnce {
		wg.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	wg.Wait()
}

func TestFirstRequestAfterEachAnswer(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		const n = 100
		e.add(to("/", e.pod("hub").url))
		users := make([]backend, n)
		for i := range users {
			users[i] = e.pod(fmt.Sprintf("user-%d", i))
		}
		inFlight(n, 10, func(i int) {
			r := e.post(to("/user/"+users[i].name, users[i].url))
			equal(e, "add "+string(r.body), r.status, http.StatusCreated)
			e.wantServed("/user/"+users[i].name+"/lab", users[i].name)
		})
		equal(e, "route.ready events", len(e.sink.Events(events.TypeReady)), n+1)
		inFlight(n, 10, func(i int) {
			r := e.deletePath("/user/" + users[i].name)
			equal(e, "delete "+string(r.body), r.status, http.StatusNoContent)
			e.wantServed("/user/"+users[i].name+"/lab", "hub")
		})
		equal(e, "route.deleted events", len(e.sink.Events(events.TypeDeleted)), n)
		equal(e, "objects", e.kinds(), oneRoute)
	})
}

// steadyTraffic requests a path from every replica until stop is called, which
// fails the test if any request did not reach one of the named backends.
func (e *env) steadyTraffic(path string, names ...string) (stop func()) {
	return e.trafficEvery(2*time.Millisecond, path, names...)
}

func (e *env) trafficEvery(interval time.Duration, path string, names ...string) (stop func()) {
	var stopped atomic.Bool
	var sent, lost atomic.Int32
	var wg sync.WaitGroup
	for _, t := range e.traefiks {
		wg.Go(func() {
			pace := time.NewTicker(interval)
			defer pace.Stop()
			for end := time.Now().Add(3 * time.Minute); !stopped.Load() && time.Now().Before(end) && e.Context().Err() == nil; <-pace.C {
				page, err := stack.Fetch(e.Context(), "http://"+t.Web+path, "")
				if sent.Add(1); !slices.Contains(names, page.Header.Get(backendHeader)) && lost.Add(1) == 1 {
					e.Logf("the first lost request gave %s, %v", page, err)
				}
			}
		})
	}
	e.Cleanup(wg.Wait)
	return func() {
		e.Helper()
		stopped.Store(true)
		wg.Wait()
		if lost.Load() > 0 || sent.Load() == 0 {
			e.Errorf("%d of %d requests were lost", lost.Load(), sent.Load())
		}
	}
}

func TestChangesLoseNoRequest(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		e.add(to("/", e.pod("hub").url))
		a, b := e.pod("a"), e.pod("b")
		otherPort := e.backend("a2", a.ip, 9999)
		v6 := e.backend("v6", must(sandbox.NewIPv6())(e), backendPort)
		must(e.cluster.CreatePod(e.Context(), e.ns, "v6", nil, v6.ip))(e)
		for _, name := range []string{"one", "two"} {
			e.pod(name)
			e.service(name)
		}
		stripped := to("/user/ada", b.url)
		stripped["stripPrefix"] = true
		steps := []struct {
			change string
			route  obj
			want   string
		}{
			{"port", to("/user/ada", otherPort.url), "a2"},
			{"address", to("/user/ada", b.url), "b"},
			{"stripPrefix on", stripped, "b"},
			{"IPv4 to IPv6", to("/user/ada", v6.url), "v6"},
			{"IPv6 to IPv4", to("/user/ada", a.url), "a"},
			{"IP to Service", to("/user/ada", "http://one"), "one"},
			{"Service to Service", to("/user/ada", "http://two"), "two"},
			{"and back", to("/user/ada", "http://one"), "one"},
			{"Service to IP", to("/user/ada", a.url), "a"},
		}
		revisions := map[string]bool{e.add(to("/user/ada", a.url)).Status.Revision: true}
		stop := e.steadyTraffic("/user/ada/x", "a", "a2", "b", "v6", "one", "two")
		for range 4 {
			for _, step := range steps {
				revision := e.post(step.route).want(http.StatusOK).result().Status.Revision
				if err := e.serves("/user/ada/x", step.want); err != nil || revisions[revision] {
					e.Errorf("%s, to revision %s: %v", step.change, revision, err)
				}
				revisions[revision] = true
			}
		}
		stop()
		equal(e, "objects", len(e.objects()), 6)
	})
}

func (e *env) freeze(t *stack.Traefik) (thaw func()) {
	t.Signal(syscall.SIGSTOP)
	return func() { t.Signal(syscall.SIGCONT) }
}

func TestFrozenReplica(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		a, b, impatient := e.pod("a"), e.pod("b"), e.impatient()
		kept := e.add(to("/changed", a.url))
		e.add(to("/deleted", a.url))
		thaw := e.freeze(e.traefiks[1])
		for _, answer := range []func() response{
			inBackground(func() response { return impatient.post(to("/new", a.url)) }),
			inBackground(func() response { return impatient.post(to("/changed", b.url)) }),
			inBackground(func() response { return impatient.deletePath("/deleted") }),
		} {
			answer().refused(route.NotConfirmed, podName(e.traefiks[1]), e.traefiks[1].API)
		}
		equal(e, "events", len(e.sink.Events()), 2)
		status := e.get(kept.ID).want(http.StatusOK).result().Status
		equal(e, "state", status.State, route.Pending)
		equal(e, "replicas", *status.Replicas, route.Replicas{Confirmed: 1, Total: 2})
		e.ok(serves(e.T, e.traefiks[:1], "/changed", "a"))

		thaw()
		e.add(to("/new", a.url))
		e.wantServed("/new", "a")
		e.add(to("/changed", b.url))
		e.wantServed("/changed", "b")
		e.deletePath("/deleted").want(http.StatusNoContent)
		e.wantServed("/deleted", "")
		equal(e, "objects", len(e.objects()), 6)
		equal(e, "the deleted route's target", resultOf(e.T, e.sink.Events(events.TypeDeleted)[0]).Target, a.url)
	})
}

func TestReplicasAreLookedUpAgainWhileWaiting(t *testing.T) {
	e := onTraefik3(t, setup{})
	a := e.pod("a")
	e.freeze(e.traefiks[1])
	answer := inBackground(func() response { return e.post(to("/a", a.url)) })
	e.awaitKinds(oneRoute)
	e.traefiks = append(e.startTraefiks(1), e.traefiks[0])
	e.publishReplicas(e.traefiks...)
	equal(t, "replicas", *answer().want(http.StatusCreated).result().Status.Replicas, route.Replicas{Confirmed: 2, Total: 2})
	e.wantServed("/a", "a")

	e.publishReplicas()
	written := e.versions()
	e.impatient().post(to("/b", a.url)).refused(route.Unavailable, "no ready endpoints")
	equal(t, "objects", e.versions(), written)
}

func TestNewerRequestStopsTheWait(t *testing.T) {
	e := onTraefik3(t, setup{})
	a, b := e.pod("a"), e.pod("b")
	thaw := e.freeze(e.traefiks[1])
	older := inBackground(func() response { return e.post(to("/a", a.url)) })
	e.awaitKinds(oneRoute)
	deleting := inBackground(func() response { return e.deletePath("/a") })
	older().refused(route.Superseded)
	newest := inBackground(func() response { return e.post(to("/a", b.url)) })
	deleting().refused(route.Superseded)
	thaw()
	newest().want(http.StatusCreated)
	e.wantServed("/a", "b")
	equal(t, "objects, with the badge of a route that follows a delete", e.kinds(), oneRoute+" Middleware")
}

func TestFailsClosed(t *testing.T) {
	redirect := []string{"--entrypoints.web.http.redirections.entrypoint.to=websecure"}
	onBothLines(t, setup{replicas: 1, traefik: append(redirect, "--providers.kubernetescrd.allowemptyservices=true")}, func(e *env) {
		a := e.pod("a")
		e.service("empty")
		apiOff := e.startTraefiks(1, "--api.insecure=false")[0]
		anything := e.serve("127.0.0.1:0", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("[]")) })
		secure := vars{"LIVEROUTE_ENTRYPOINTS": "web,websecure", "LIVEROUTE_TLS": "default"}
		var answers []func() response
		cases := []struct {
			vars   vars
			target string
			reason route.Reason
			word   string
		}{
			{nil, a.url, route.Conflict, `only redirects on entry point "web"`},
			{vars{"LIVEROUTE_ENTRYPOINTS": "websecure,wep"}, a.url, route.NotConfirmed, `no entry point "wep"`},
			{secure, "http://empty", route.NotConfirmed, "Service empty has no ready endpoints"},
			{vars{"LIVEROUTE_TRAEFIK_API": apiOff.API}, a.url, route.Unavailable, "as if that were off"},
			{vars{"LIVEROUTE_TRAEFIK_API": apiOff.API}, "", route.NotConfirmed, "as if that were off"},
			{vars{"LIVEROUTE_TRAEFIK_API": anything.URL()}, "", route.NotConfirmed, "not from Traefik's API"},
			{vars{"LIVEROUTE_TRAEFIK_API": "http://user:secret@" + sandbox.NewIP() + ":1"}, a.url, route.Unavailable, "cannot be reached"},
		}
		for i, tc := range cases {
			f, path := e.impatient(tc.vars), fmt.Sprint("/", i)
			answers = append(answers, inBackground(func() response {
				if tc.target == "" {
					return f.deletePath(path)
				}
				return f.post(to(path, tc.target))
			}))
		}
		for i, answer := range answers {
			if r := answer().refused(cases[i].reason, cases[i].word); strings.Contains(string(r.body), "secret") {
				e.Errorf("a password is in %s", r.body)
			}
		}
		equal(e, "events", len(e.sink.Events()), 0)

		e.startFunction(secure).add(to("/secure", a.url))
		equal(e, "backend", must(stack.Fetch(e.Context(), "https://"+e.traefiks[0].WebSecure+"/secure", ""))(e).Header.Get(backendHeader), "a")
	})
}

func TestDefaultThrottle(t *testing.T) {
	onBothLines(t, setup{traefik: []string{"--providers.providersthrottleduration=2s"}}, func(e *env) {
		e.add(to("/a", e.pod("a").url))
		e.wantServed("/a", "a")
		// Traefik goes on serving for a while, so the add must not take that for its own work.
		e.remove(services, e.objects(services)[0].GetName())
		before := e.list()[0]
		if after := e.add(before); after.Status.Revision == before.Status.Revision {
			e.Error("a route that lost its Service was confirmed under its old revision")
		}
		e.wantServed("/a", "a")
		equal(e, "objects", e.kinds(), oneRoute)
		e.deletePath("/a").want(http.StatusNoContent)
		e.wantServed("/a", "")
	})
}
