package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
)

func TestHeldRoutes(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, vars: vars{"LIVEROUTE_HUB_ON_REFUSAL": "hold", "LIVEROUTE_TARGET_DOMAINS": "allowed.example"}})
	a := e.pod("a")
	service := func(name, target string) response {
		return e.chp(http.MethodPost, "/services/"+name, obj{"target": target, "service": name, "jupyterhub": true})
	}
	e.chpAddHub("http://127.0.0.1:8081").want(http.StatusCreated)
	contains(t, e.diagnosis(), "error held", "hub_connect_url")
	e.chpAddHub(a.url).want(http.StatusCreated)
	service("moved", a.url).want(http.StatusCreated)
	service("stuck", "http://allowed.example").want(http.StatusCreated) // this Traefik takes no external name
	ready := len(e.sink.Events(events.TypeReady))
	equal(t, "route.ready events", ready, 2)

	for name, target := range map[string]string{"moved": "https://grafana.example.org", "local": "http://localhost:9999", "odd": "not a url", "a//b": a.url} {
		service(name, target).want(http.StatusCreated)
		contains(t, e.warnings(), "RouteHeld", "/services/"+name)
		contains(t, e.diagnosis(), "warning held", "/services/"+name)
	}
	equal(t, "keys", e.chpKeys(), "/|/services/stuck")
	equal(t, "routes", e.paths(), "/ /services/stuck")
	equal(t, "route.ready events", len(e.sink.Events(events.TypeReady)), ready)
	e.says(0, "list", `"/services/local" is held`, "/services/stuck: pending")
	e.chp(http.MethodPost, "/services/x", "{").refused(route.Invalid)
	e.chp(http.MethodPost, "/services/x?dryRun=true", obj{"target": "localhost"}).refused(route.Invalid)

	service("moved", a.url).want(http.StatusCreated)
	for _, name := range []string{"local", "odd", "a//b"} {
		e.chp(http.MethodDelete, "/services/"+name, nil).want(http.StatusNotFound)
	}
	contains(t, e.diagnosis(), "warning pending", "/services/stuck")
	e.chp(http.MethodDelete, "/services/stuck", nil).want(http.StatusNoContent)
	equal(t, "findings", e.diagnosis(), "")
}

func TestTableHealth(t *testing.T) {
	onBothLines(t, metered(setup{race: true, traefik: []string{"--providers.kubernetescrd.allowemptyservices=true"}}), func(e *env) {
		a, _ := e.tlsPod("a", "db.example")
		e.service("hub")
		e.chpAddHub("http://hub").want(http.StatusCreated)
		e.chp(http.MethodPost, "/user/j%C3%B6rg%20b", obj{"target": a.url, "user": "jörg b", "jupyterhub": true}).want(http.StatusCreated)
		e.chpAdd("/user/ada", a.url).want(http.StatusCreated)
		e.add(obj{"protocol": "passthrough", "host": "db.example", "target": a.ip + ":8443"})
		e.add(obj{"path": "/split", "destinations": []obj{{"target": a.url}, {"target": a.ip}}})
		e.add(to("/finished", e.pod("finished").url))
		e.finishPod("finished")
		e.add(to("/shadowed", a.url))
		e.service("a")
		e.foreignRoute("theirs", "PathPrefix(`/shadowed`)", "a")
		e.eventually(func() error {
			return is("state", e.get(e.list("path=/shadowed")[0].ID).result().Status.State, route.Pending)
		})
		e.use(e.traefiks[0], "/user/ada")
		e.addFillers()

		var questions atomic.Int32
		var apis []string
		for _, replica := range e.traefiks {
			apis = append(apis, e.serve(replica.IP()+":0", func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != "/api/entrypoints" { // whose answer is kept for a while
					questions.Add(1)
				}
				reverseProxy("http://"+replica.API).ServeHTTP(w, r)
			}).URL())
		}
		counted := e.startFunction(vars{"LIVEROUTE_TRAEFIK_API": strings.Join(apis, ",")})
		e.eventually(func() error {
			questions.Store(0)
			var states []string
			for _, r := range counted.list("check=true") {
				if !strings.HasPrefix(r.Path, "/filler/") {
					states = append(states, fmt.Sprint(r.Host+r.Path, " ", r.Status.State, " ", r.Status.Replicas.Confirmed))
				}
			}
			return is("states", strings.Join(states, ", "),
				"/ pending 0, /finished pending 0, /shadowed pending 0, /split ready 2, /user/ada ready 2, /user/j%C3%B6rg%20b ready 2, db.example ready 2")
		})
		equal(e, "questions to two replicas", questions.Load(), 2)
		table, complaints := e.cli(0, "", "list")
		equal(e, "Ada's row", regexp.MustCompile(`/user/ada .* jupyterhub +ready +ada +Pod/a +\d+\w+\n`).MatchString(table), true)
		contains(e, table, `"jörg b"`)
		contains(e, complaints, "/: pending: ", "Service hub has no ready endpoints", "pod finished has finished", "theirs")

		e.says(1, "doctor", "the Hub's own route \"/\" is not served")
		e.pod("hub")
		e.eventually(func() error { return is("a finding on the Hub", strings.Contains(e.diagnosis(), "error hub"), false) })

		for selector, want := range map[string]string{"user=ada": "/user/ada", "path=user.ada": "/user/ada", "user=j_rg_b": "/user/j%C3%B6rg%20b"} {
			found := must(e.cluster.Kubectl(e.Context(), "", "get", "ingressroutes.traefik.io", "-n", e.ns, "-l", "liveroute.dev/"+selector, "-o", "jsonpath={.items[*].metadata.name}"))(e)
			equal(e, "what kubectl finds by "+selector, found, "lr-"+e.list("path=" + want)[0].ID)
		}
	})
}

func TestTableHealthByTraffic(t *testing.T) {
	e := onTraefik3(t, setup{vars: byTraffic})
	e.service("hub")
	e.chpAddHub("http://hub").want(http.StatusCreated)
	e.chpAdd("/user/ada", e.pod("a").url).want(http.StatusCreated)
	routes := e.list("check=true")
	equal(t, "states", fmt.Sprint(routes[0].Status.State, " ", routes[1].Status.State, " ", routes[1].Status.ConfirmedBy), "pending ready traffic")
}

func TestDoctorFindsAHubsHostInAPath(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	a := e.pod("a")
	e.chpAdd("/ada.hub.example/user/ada", a.url).want(http.StatusCreated)
	contains(t, e.diagnosis(), "error hub: ", "not the Hub's own")
	e.chpAddHub(a.url).want(http.StatusCreated)
	contains(t, e.diagnosis(), "error hub-host-routing", "LIVEROUTE_HUB_HOST_ROUTING", "to true")
	e.chp(http.MethodDelete, "/ada.hub.example/user/ada", nil).want(http.StatusNoContent)
	e.chpAdd("/user/ada.b", a.url).want(http.StatusCreated)
	equal(t, "findings", e.diagnosis(), "")

	byHost := e.startFunction(vars{"LIVEROUTE_HUB_HOST_ROUTING": "true"})
	e.chp(http.MethodDelete, "/user/ada.b", nil).want(http.StatusNoContent)
	byHost.chpAdd("/user/ada", a.url).want(http.StatusCreated)
	contains(t, byHost.diagnosis(), "error hub-host-routing", "to false")
}
