package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/stack"
)

// chp calls the function as JupyterHub calls configurable-http-proxy.
func (f *function) chp(method, key string, body any) response {
	return f.call(method, "/api/routes"+key, body, "Authorization", "token "+f.token, "Content-Type", "application/x-www-form-urlencoded")
}

func (f *function) chpAdd(key, target string) response {
	return f.chp(http.MethodPost, key, obj{"target": target, "user": "ada", "server_name": "", "jupyterhub": true})
}

func (f *function) chpKeys(query ...string) string {
	f.t.Helper()
	var listing map[string]obj
	f.chp(http.MethodGet, strings.Join(query, ""), nil).want(http.StatusOK).decode(&listing)
	return strings.Join(slices.Sorted(maps.Keys(listing)), "|")
}

func TestHubAPI(t *testing.T) {
	onBothLines(t, setup{race: true}, func(e *env) {
		a := e.pod("a")
		e.add(to("/theirs", a.url))
		for _, key := range []string{"/", "/user/%7Eada", "/user/~ada/", "/user/j%C3%B6rg%20b", "/user/ada/GPU%20", "/user/ada/GPU"} {
			equal(e, "body", len(e.chpAdd(key, a.url).want(http.StatusCreated).body), 0)
		}
		equal(e, "keys", e.chpKeys(), "/|/user/ada/GPU|/user/ada/GPU |/user/jörg b|/user/~ada")
		equal(e, "an entry", strings.TrimSpace(string(e.chp(http.MethodGet, "/user/~ada", nil).want(http.StatusOK).body)),
			`{"jupyterhub":true,"server_name":"","target":"`+a.url+`","user":"ada"}`)
		equal(e, "origin", e.list("path=/user/~ada")[0].Status.Origin, route.OriginJupyterHub)
		equal(e, "the listing with a final slash", string(e.chp(http.MethodGet, "/", nil).body), string(e.chp(http.MethodGet, "", nil).body))
		equal(e, "inactive routes", string(e.chp(http.MethodGet, "?inactive_since=2026-01-01T00:00:00.000Z", nil).want(http.StatusOK).body), "{}\n")
		e.chp(http.MethodGet, "?inactiveSince=soon", nil).refused(route.Invalid, "not a date")
		e.chp(http.MethodPut, "/user/ada", nil).want(http.StatusMethodNotAllowed)
		e.chp(http.MethodPost, "/x", `{"target": 7}`).refused(route.Invalid, "target")
		for _, key := range []string{"/x//has%20space", "/x/../has%20space", "/x/./y"} {
			e.chp(http.MethodPost, key, obj{"target": a.url}).refused(route.Invalid, "segment")
			e.chp(http.MethodDelete, key, nil).want(http.StatusNotFound)
		}
		e.as("wrong").chp(http.MethodGet, "", nil).want(http.StatusUnauthorized)

		e.chp(http.MethodDelete, "/", nil).want(http.StatusNoContent)
		e.wantServed("/user/%7Eada", "a")
		e.wantServed("/user/~ada", "a")
		e.chp(http.MethodDelete, "/user/~ada", nil).want(http.StatusNoContent)
		e.wantServed("/user/~ada", "")
		for _, key := range []string{"/user/~ada", "/theirs", "/user/%00"} {
			e.chp(http.MethodGet, key, nil).want(http.StatusNotFound)
			e.chp(http.MethodDelete, key, nil).want(http.StatusNotFound)
		}
		e.wantServed("/theirs", "a")

		inFlight(100, 10, func(i int) {
			equal(e, "status", e.chpAdd(fmt.Sprint("/user/", i), a.url).status, http.StatusCreated)
			e.wantServed(fmt.Sprint("/user/", i), "a")
		})
	})
}

func (e *env) warnings() string {
	var text strings.Builder
	for _, event := range must(e.cluster.Client.CoreV1().Events(e.ns).List(e.Context(), metav1.ListOptions{}))(e).Items {
		if event.Source.Component == "liveroute" {
			fmt.Fprintln(&text, event.Type, event.Reason, event.Message)
		}
	}
	return text.String()
}

func TestHubsTemper(t *testing.T) {
	e := onTraefik3(t, setup{})
	a := e.pod("a")
	ready := func() int { return len(e.sink.Events(events.TypeReady)) }

	e.service("empty")
	e.chpAdd("/was-live", a.url).want(http.StatusCreated)
	for _, key := range []string{"/new", "/was-live"} {
		e.chpAdd(key, "http://empty").want(http.StatusCreated)
	}
	e.chpAdd("/not-deployed", "http://grafana:3000").want(http.StatusCreated)
	equal(t, "route.ready events", ready(), 1)
	equal(t, "keys", e.chpKeys(), "/new|/not-deployed|/was-live")
	e.pod("empty")
	e.eventually(func() error { return e.serves("/was-live", "empty") })

	for range 2 {
		refusal := e.chpAddHub("http://127.0.0.1:8081").refused(route.Invalid, "loopback", "hub_connect_url")
		equal(t, "times that the hint is given", strings.Count(string(refusal.body), "hub_connect_url"), 1)
	}
	e.chp(http.MethodPost, "/docs", obj{"target": "https://docs.example.org/v2/", "extra": true}).refused(route.Forbidden)
	contains(t, e.warnings(), "Warning RouteInvalid", "hub_connect_url", "Warning RouteForbidden", `"/docs"`, "LIVEROUTE_TARGET_DOMAINS")

	restore := e.sink.fail(http.StatusBadGateway)
	e.chpAdd("/unheard", a.url).want(http.StatusCreated)
	e.awaitLog(e.process, `"undelivered":`)
	restore()

	e.remove(endpoints, e.child(endpoints, e.list("path=/unheard")[0].ID))
	equal(t, "keys without the half-written route", e.chpKeys(), "/new|/not-deployed|/was-live")
	e.chpAdd("/unheard", a.url).want(http.StatusCreated)
	contains(t, e.chpKeys(), "/unheard")

	f, proxy := e.proxied(nil)
	proxy.set(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
	f.chp(http.MethodGet, "", nil).refused(route.Unavailable)

	// With the usual 25 s these would outlast their caller.
	thaw := e.freeze(e.traefiks[1])
	hub, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	adding := inBackground(func() response { return e.callUntil(hub, http.MethodPost, "/api/routes/frozen", obj{"target": a.url}) })
	e.callUntil(hub, http.MethodDelete, "/api/routes/unheard", nil).want(http.StatusNoContent)
	adding().refused(route.NotConfirmed, podName(e.traefiks[1]))
	equal(t, "route.deleted events", len(e.sink.Events(events.TypeDeleted)), 0)
	equal(t, "routes", e.paths(), "/frozen /new /not-deployed /was-live")
	contains(t, e.warnings(), "RouteNotConfirmed")
	thaw()
	e.sweep()
	equal(t, "route.deleted events once the replica is back", len(e.sink.Events(events.TypeDeleted)), 1)
	equal(t, "records", len(e.objects(ingressRoutes)), 4)
}

func TestErrorPageFollowsTheHub(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		dead, addHub := e.pod("dead"), func(target string) {
			e.chp(http.MethodPost, "/jupyter", obj{"target": target, "hub": true, "jupyterhub": true}).want(http.StatusCreated)
		}
		_ = dead.server.Close()
		const key = "/jupyter/user/ada"
		e.chpAdd(key, dead.url).want(http.StatusCreated) // at its start, the Hub adds routes in any order
		for _, name := range []string{"hub", "next-hub"} {
			addHub(e.pod(name).url)
			equal(e, "keys", e.chpKeys(), "/jupyter|"+key)
			contains(e, must(stack.Fetch(e.Context(), "http://"+e.traefiks[0].Web+key, ""))(e).Body, name+" HTTP/1.1 /jupyter/hub/error/503?url=")
			equal(e, "Services for two routes and a page", len(e.objects(services)), 3)
		}

		// Such a page would take the user's route down with the Hub, so there is none.
		e.service("headless", func(s *corev1.Service) { s.Spec.ClusterIP = corev1.ClusterIPNone })
		addHub("http://headless")
		e.chpAdd(key, e.pod("alive").url).want(http.StatusCreated)
		e.wantServed(key, "alive")
		equal(e, "keys", e.chpKeys(), "/jupyter|"+key)
	})
}
