package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/test/stack"
)

func TestStockJupyterHub(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		e.add(to("/not-the-hubs", e.pod("other").url))
		h := e.newHub().start(stockProxy(e.function), obj{"Proxy.extra_routes": obj{"/extra/": e.pod("extra").url}})
		e.wantServed("/extra/x", "extra")

		const ada, joerg = "ada+lab@example.org", "jörg b~"
		browser := h.logIn(ada)
		h.browse(browser, "/hub/spawn", nil)
		h.awaitServer(ada, "", true)
		server := "/user/" + hubEscape(ada)
		e.wantJupyter(server)
		contains(e, h.browse(browser, server+"/", nil), server+"/\n", "Jupyter Server") // by way of OAuth
		evaluate := h.kernel(server)
		contains(e, evaluate("x = 6 * 7; x"), `"42"`)

		named := h.spawn(ada, "GPU run")
		e.wantJupyter(named)
		other := h.spawn(joerg, "")
		e.wantJupyter(other)
		h.stop(ada, "GPU run")
		equal(e, "the stopped server's path, which falls to its owner's default server", e.fetch(named+"/api").Status, http.StatusNotFound)
		contains(e, evaluate("x + 1"), `"43"`)

		// Neither the Hub nor the function is needed for traffic.
		before := e.versions()
		h.process.Kill()
		e.process.Kill()
		e.deletePod(h.name)
		e.eventually(func() error { return is("the Hub's route", e.fetch("/hub/health").Status, http.StatusNotFound) })
		e.wantJupyter(other)
		contains(e, evaluate("x + 2"), `"44"`)

		must(e.cluster.CreatePod(e.Context(), e.ns, h.name, map[string]string{"app": h.name}, h.ip))(e)
		e.function = e.startFunction(nil)
		h.start(stockProxy(e.function)).checkRoutes()
		equal(e, "versions after both restarts", e.versions(), before)
		equal(e, "routes", e.paths(), "/ /extra /not-the-hubs /user/ada+lab@example.org /user/j%C3%B6rg%20b~")
		if log := h.process.Log(); strings.Contains(log, "Adding missing") || strings.Contains(log, "Deleting stale") {
			e.Errorf("the Hub found routes to mend:\n%s", log)
		}

		h.api(http.MethodPost, other+"/api/shutdown", nil)
		var page stack.Page
		e.eventually(func() error {
			page = e.fetch(other + "/lab")
			return is("a dead server's status class", page.Status/100, 5)
		})
		contains(e, page.Body, "Your server appears to be down", "/hub/home")
		equal(e, "status", page.Status, map[string]int{traefik2.Version: http.StatusBadGateway, traefik3.Version: http.StatusServiceUnavailable}[e.line.Version])

		h.stop(ada, "")
		equal(e, "a stopped server's path, at the Hub", e.fetch(server+"/api").Status, http.StatusFound)
	})
}

// The servers report no activity themselves, and one of the Hub's services could never be routed.
func TestJupyterHubSeesActivity(t *testing.T) {
	e := onTraefik3(t, metered(setup{vars: vars{"LIVEROUTE_HUB_ON_REFUSAL": "hold"}}))
	var instance atomic.Pointer[function]
	var listings atomic.Int32
	instance.Store(e.function)
	knative := e.serve("127.0.0.1:0", func(w http.ResponseWriter, r *http.Request) {
		if reverseProxy(instance.Load().url).ServeHTTP(w, r); r.Method == http.MethodGet {
			listings.Add(1)
		}
	})
	h := e.newHub().start(stockProxy(&function{url: knative.URL(), token: apiToken}), obj{
		"JupyterHub.last_activity_interval": 1, "Spawner.environment": obj{"JUPYTERHUB_ACTIVITY_INTERVAL": "0"},
		"JupyterHub.services": []obj{{"name": "test", "api_token": hubAdminToken}, {"name": "local", "url": "http://127.0.0.1:9"}},
	})
	contains(t, e.diagnosis(), "warning held", "/services/local", "loopback")
	busy := h.spawn("busy", "")
	h.spawn("idle", "")
	lastActivity := func(user string) time.Time {
		// The Hub has taken in one listing once it asks for the next.
		seen := listings.Load()
		e.eventually(func() error { return is("three more listings", listings.Load() >= seen+3, true) })
		var model struct {
			Servers map[string]struct {
				Last time.Time `json:"last_activity"`
			}
		}
		h.api(http.MethodGet, "/hub/api/users/"+user, nil).want(http.StatusOK).decode(&model)
		return model.Servers[""].Last
	}
	idle := lastActivity("idle")
	for range 2 {
		start := time.Now().Truncate(time.Millisecond)
		e.wantJupyter(busy)
		equal(t, "the busy server's activity is from before its request", lastActivity("busy").Before(start), false)
		instance.Swap(e.startFunction(nil)).process.Kill()
	}
	equal(t, "the idle server's activity", lastActivity("idle"), idle)
}

func TestJupyterHubWithInternalSSL(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, vars: vars{"LIVEROUTE_BACKEND_CA_SECRET": "hub-ssl", "LIVEROUTE_BACKEND_CLIENT_SECRET": "hub-ssl"}})
	h := e.newHub()
	generate := h.command(stockProxy(e.function), obj{
		"JupyterHub.internal_ssl": true, "JupyterHub.internal_certs_location": filepath.Join(h.dir, "internal-ssl"),
		"JupyterHub.trusted_alt_names": []string{"DNS:" + h.name},
		"JupyterHub.hub_bind_url":      "https://" + h.ip + ":8081", "JupyterHub.hub_connect_url": "https://" + h.name + ":8081",
	})
	generate.Args = append(generate.Args, "--generate-certs")
	must(stack.Output(generate))(t)
	file := func(name string) []byte { return must(os.ReadFile(filepath.Join(h.dir, "internal-ssl", name)))(t) }
	e.apply(`{apiVersion: v1, kind: Secret, metadata: {name: hub-ssl}, stringData: {tls.crt: %q, tls.key: %q, ca.crt: %q}}`,
		file("proxy-client/proxy-client.crt"), file("proxy-client/proxy-client.key"), file("proxy-client-ca_trust.crt"))
	server := h.start().spawn("ada", "")
	e.wantJupyter(server)
	contains(t, e.list("path=" + server)[0].Target, "https://")
	contains(t, h.kernel(server)("6 * 7"), `"42"`)
	h.api(http.MethodPost, server+"/api/shutdown", nil)
	e.eventually(func() error {
		return is("the Hub's page", strings.Contains(e.fetch(server+"/lab").Body, "appears to be down"), true)
	})
}

func TestJupyterHubWithHostRouting(t *testing.T) {
	e := onTraefik3(t, setup{vars: vars{"LIVEROUTE_HUB_HOST_ROUTING": "true"}})
	h := e.newHub()
	h.host = "hub.example"
	h.start(stockProxy(e.function), obj{"JupyterHub.subdomain_host": "http://hub.example"})
	e.wantJupyter("ada.hub.example" + h.spawn("ada", ""))
	before := e.versions()
	h.checkRoutes()
	equal(t, "versions", e.versions(), before)
	equal(t, "routes", e.paths(), "/ ada.hub.example/user/ada")
	equal(t, "error page", e.list()[1].ErrorPage.Path, "/hub/error/503")
	h.stop("ada", "")
	equal(t, "routes", e.paths(), "/")
}

func TestJupyterHubOnTheBroker(t *testing.T) {
	e := onTraefik3(t, metered(setup{}))
	b, h := e.newBroker(3), e.newHub()
	b.repeats = 1
	b.subscribe("route.request.", e.triggerURL())
	b.subscribe("route.", "http://"+h.ip+":8082/")
	e.add(to("/not-the-hubs", e.pod("other").url))
	h.start(obj{
		"JupyterHub.proxy_class": "liveroute_proxy.BrokerProxy", "BrokerProxy.broker_url": b.url, "BrokerProxy.listen_ip": h.ip,
		"BrokerProxy.api_url": e.url, "BrokerProxy.api_token": apiToken,
	})
	e.wantJupyter(h.spawn("jörg+b", ""))
	b.settle()
	before := e.versions()
	h.checkRoutes()
	accepted, dead := b.settle()
	equal(t, "versions", e.versions(), before)
	contains(t, string(h.api(http.MethodGet, "/hub/api/proxy", nil).want(http.StatusOK).body), "last_activity")
	equal(t, "dead letters", len(dead), 0)
	equal(t, "correlationid", events.Extension(accepted[len(accepted)-1], events.CorrelationID), "jupyterhub")

	// The Hub hears of a refusal, in the function's own words.
	h.api(http.MethodPost, serverAPI("jörg+b", "..;x"), nil)
	e.ok(h.process.Await(t.Context(), func() error { return logHas(h.process, "RouteError: Invalid: path has a . or .. segment") }))
	h.stop("jörg+b", "")
	equal(t, "routes", e.paths(), "/ /not-the-hubs")
}

func TestBrokerProxyGivesUp(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	refusing := e.serve("127.0.0.1:0", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	for url, want := range map[string]string{e.newBroker(1).url: "no outcome for route.request.add of / within 2 s", refusing.URL(): "the broker refused the request"} {
		h := e.newHub()
		h.settings["JupyterHub.proxy_class"] = "liveroute_proxy.BrokerProxy"
		e.run(h.command(obj{"BrokerProxy.broker_url": url, "BrokerProxy.listen_ip": h.ip, "BrokerProxy.api_url": e.url, "BrokerProxy.api_token": apiToken, "BrokerProxy.timeout": 2}), want)
	}
}
