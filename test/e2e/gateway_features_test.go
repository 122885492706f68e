package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

func TestAFirstAddOnAGatewayGivesTheClientsOfTheRouteAboveNoError(t *testing.T) {
	e := onGateway(t, setup{replicas: 1})
	valve := e.addLaggingReplica()
	e.add(to("/", e.pod("above").url))
	for _, lagging := range []string{"nothing", "services", "endpointslices", "httproutes"} {
		b, stop := e.pod(lagging), e.trafficEvery(10*time.Millisecond, "/"+lagging, "above", lagging)
		time.AfterFunc(time.Second, valve.shut(lagging))
		e.add(to("/"+lagging, b.url))
		e.wantServed("/"+lagging, lagging)
		stop()
	}

	// A route that no replica can show in time serves once they catch up, with no function running.
	open := valve.shut("services")
	e.impatient().post(to("/late", e.pod("late").url)).refused(route.NotConfirmed)
	open()
	e.eventually(func() error { return e.serves("/late", "late") })
}

func TestAGatewaysReplicasAreFound(t *testing.T) {
	e := onGateway(t, setup{replicas: 1, vars: vars{"LIVEROUTE_GATEWAY_SERVICE": ""}})
	a := e.pod("a")
	e.post(to("/a", a.url)).refused(route.Unavailable, "gateway.networking.k8s.io/gateway-name=edge", "LIVEROUTE_GATEWAY_SERVICE")
	contains(t, e.diagnosis(), "error replicas", "has 0 Services")
	equal(t, "objects", e.kinds(), "")

	const labelled = `{apiVersion: v1, kind: Service, metadata: {name: %s, labels: {gateway.networking.k8s.io/gateway-name: edge}}, spec: {ports: [{name: any, port: %d}]}}`
	e.apply(labelled, "traefik", 8000)
	e.apply(labelled, "metrics", 9100)
	e.function = e.startFunction(nil)
	e.add(to("/a", a.url))
	e.wantServed("/a", "a")

	// A Gateway on the nodes has a placeholder for an endpoint.
	var dialled atomic.Bool
	stranger := sandbox.NewIP()
	e.serve(stranger+":8000", func(http.ResponseWriter, *http.Request) { dialled.Store(true) })
	e.patch(endpointSlices, "traefik", obj{"endpoints": []obj{{"addresses": []string{stranger}}}})
	e.eventually(func() error {
		return is("the status", e.call(http.MethodPost, "/v1/routes?dryRun=true", to("/b", a.url)).status, http.StatusServiceUnavailable)
	})
	e.post(to("/b", a.url)).refused(route.Unavailable, stranger, "is no pod")
	e.pending(idOf("", "/a"), "is no pod")
	contains(t, e.startFunction(nil).diagnosis(), "error replicas", "is no pod")
	equal(t, "whether that was asked", dialled.Load(), false)
}

func TestAGatewayNeedsNoSentinelForItsUsualWork(t *testing.T) {
	e := onGateway(t, setup{replicas: 1})
	var asked atomic.Int32
	a := e.pod("a")
	_ = a.server.Close()
	e.serve(a.server.Address, func(http.ResponseWriter, *http.Request) { asked.Add(1) })
	e.service("a")
	e.eventually(func() error { // as if it had stood for long
		_, err := e.cluster.Kubectl(e.Context(), "", "-n", e.ns, "patch", must(e.cluster.Kubectl(e.Context(), "", "get", "-n", e.ns, "endpointslices", "-l", "kubernetes.io/service-name=a", "-o", "name"))(e),
			"--type=json", "-p", `[{"op": "replace", "path": "/metadata/managedFields/0/time", "value": "2026-01-01T00:00:00Z"},
  {"op": "replace", "path": "/metadata/managedFields/0/manager", "value": "earlier"}]`)
		return err
	})
	f, proxy := e.proxied(nil)
	var sentinels atomic.Int32
	proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if body := swapInBody(r, "", ""); r.Method == http.MethodPost && strings.Contains(body, "-sentinel-") {
			sentinels.Add(1)
		}
		forward.ServeHTTP(w, r)
	})
	for _, r := range []obj{to("/", a.url), to("/", "a"), {"destinations": []obj{{"selector": obj{"app": "a"}, "port": backendPort}}}} {
		id := f.add(r).ID
		equal(t, "the backend's requests", asked.Swap(0), 1)
		equal(t, "sentinels", sentinels.Load(), 0)
		e.deleteID(id).want(http.StatusNoContent)
	}
	// A machine that is too busy for the last look before a delete makes that take a sentinel.
	e.eventually(func() error {
		id, before := f.add(to("/", a.url)).ID, sentinels.Load()
		f.deleteID(id).want(http.StatusNoContent)
		e.wantServed("/", "")
		return is("sentinels for a delete", sentinels.Load(), before)
	})
}

// swapInBody replaces a text in a request's body, and returns that.
func swapInBody(r *http.Request, old, next string) string {
	body, _ := io.ReadAll(r.Body)
	body = bytes.ReplaceAll(body, []byte(old), []byte(next))
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return string(body)
}

// Traefik is made to look like a Gateway without patterns and prefix rewrites: such rules never match, and its status says so.
func TestWhatAGatewayDropsIsRefusedByName(t *testing.T) {
	e := onGateway(t, setup{replicas: 1})
	var d route.Diagnosis
	e.call(http.MethodPost, "/v1/doctor", nil).decode(&d)
	equal(t, "what works", fmt.Sprint(d.Canaries[0].Works), "[a plain route a change a delete a dead backend an accent index stripPrefix weights]")

	f, proxy := e.proxied(nil)
	var updatesFail atomic.Bool
	proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if !strings.Contains(r.URL.Path, "/httproutes") {
			forward.ServeHTTP(w, r)
			return
		}
		if updatesFail.Load() && r.Method == http.MethodPut {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		swapInBody(r, `"value":"/?^`, `"value":"/never^`)
		swapInBody(r, `"type":"PathPrefix","value":"/.liveroute/`, `"type":"PathPrefix","value":"/never/`)
		answer := httptest.NewRecorder()
		forward.ServeHTTP(answer, r)
		body := answer.Body.String()
		if strings.Contains(body, "/never") {
			body = strings.ReplaceAll(body, `"type":"ResolvedRefs"`, `"type":"PartiallyInvalid"`)
		}
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.WriteHeader(answer.Code)
		_, _ = io.WriteString(w, body)
	})
	a := e.pod("a")
	f.post(to("/jörg", a.url)).refused(route.Invalid, `does not support the characters of the path "/jörg"`, "PartiallyInvalid is True")
	e.awaitKinds("")
	// The marker of an earlier delete stays as it was.
	e.send(events.TypeDelete, obj{"path": "/jörg"}).event(events.TypeDeleted)
	f.post(to("/jörg", a.url)).refused(route.Invalid, "does not support")
	e.awaitKinds("HTTPRoute")
	e.remove(httpRoutes, e.objects(httpRoutes)[0].GetName())

	before := f.add(to("/a", a.url)).Status.Revision
	stop := e.steadyTraffic("/a", "a")
	for _, target := range []string{e.pod("b").url, a.url} {
		f.post(obj{"path": "/a", "target": target, "stripPrefix": true}).refused(route.Invalid, "does not support stripPrefix")
	}
	stop()
	stop = e.steadyTraffic("/a/below", "a")
	below := obj{"path": "/a/below", "target": e.pod("c").url, "stripPrefix": true}
	f.post(below).refused(route.Invalid, "does not support stripPrefix")
	// Nor does it stay if another request has begun it.
	updatesFail.Store(true)
	f.post(below).refused(route.Unavailable)
	updatesFail.Store(false)
	f.post(below).refused(route.Invalid, "does not support stripPrefix")
	stop()
	equal(t, "the revision", f.get(idOf("", "/a")).result().Status.Revision, before)
	e.awaitKinds("HTTPRoute Service Endpoints")
	equal(t, "events", len(e.sink.Events()), 2)
	contains(t, f.diagnosis(), "warning feature", "an accent does not work", "PartiallyInvalid")
	e.awaitKinds("HTTPRoute Service Endpoints")

	e.gateway(webListener)
	e.startFunction(nil).post(obj{"protocol": "passthrough", "host": "db.example", "target": a.ip + ":8443"}).refused(route.Invalid, "passthrough: ", "no listener")
}

func TestAnAddThatEndedBeforeItAttachedItsRoute(t *testing.T) {
	t.Parallel()
	for name, above := range map[string]string{"detached": "", "on trial": "above"} {
		t.Run(name, func(t *testing.T) {
			e := onGateway(t, setup{replicas: 1})
			a, b := e.pod("a"), e.pod("b")
			if above != "" {
				e.add(to("/", e.pod(above).url))
			}
			before := len(e.sink.Events())
			f, proxy := e.proxied(vars{"LIVEROUTE_TIMEOUT": "3s"})
			proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/httproutes/") && !strings.Contains(swapInBody(r, "", ""), "onTrial") {
					w.WriteHeader(http.StatusBadGateway)
				} else {
					forward.ServeHTTP(w, r)
				}
			})
			for _, path := range []string{"/again", "/changed", "/swept", "/deleted"} {
				f.post(to(path, a.url)).want(http.StatusServiceUnavailable)
				e.pending(idOf("", path), "has yet to attach it")
				e.wantServed(path, above)
			}
			e.add(to("/again", a.url))
			e.add(to("/changed", b.url))
			e.deletePath("/deleted").want(http.StatusNoContent)
			equal(t, "repairs", len(e.sweep().Repaired), 1)
			for path, want := range map[string]string{"/again": "a", "/changed": "b", "/swept": "a", "/deleted": above} {
				e.wantServed(path, want)
			}
			equal(t, "events", len(e.sink.Events())-before, 4)
			e.eventually(e.strays)
		})
	}
}

func TestAGatewaysBackendNeedNotAnswer(t *testing.T) {
	e := onGateway(t, setup{replicas: 1, vars: vars{"LIVEROUTE_PUBLIC_URL": "http://hub.example:8000"}})
	silent := e.pod("theirs")
	_ = silent.server.Close()
	listener := must(stack.Listen(silent.server.Address))(t)
	t.Cleanup(func() { _ = listener.Close() })
	e.service("theirs")
	e.add(to("/", silent.url))
	e.deleteID(e.add(to("/below", e.pod("below").url)).ID).want(http.StatusNoContent)
	e.moveIn(httpRoute("their-gets", "", "/taken", "method: GET"))
	e.post(to("/taken", silent.url)).refused(route.NotConfirmed, "their-gets takes its request")
}

func TestAListenerThatOnlyRedirectsBlocksNoEvidence(t *testing.T) {
	e := onGateway(t, setup{replicas: 1, traefik: []string{"--entrypoints.web.http.redirections.entrypoint.to=websecure"}})
	e.gateway(webListener + "," + httpsListener)
	a := e.pod("a")
	for _, path := range []string{"/alone", "/in-a-batch"} {
		contains(t, e.add(at("shop.example", path, a.url)).Status.URL, "https://")
	}
	e.deleteID(idOf("shop.example", "/alone")).want(http.StatusNoContent)
	e.deleteAll()
	equal(t, "a client gets", must(stack.Fetch(e.Context(), "https://"+e.traefiks[0].WebSecure+"/in-a-batch", "shop.example"))(e).Status, http.StatusNotFound)
}

func TestARouteMayNotHideThoseWithoutAHost(t *testing.T) {
	e := onGateway(t, setup{replicas: 1, vars: vars{"LIVEROUTE_PUBLIC_URL": "http://hub.example:8000"}})
	a := e.pod("a")
	e.add(to("/user/ada", a.url))
	e.add(at("hub.example", "/stored", a.url))
	dryRun := func(host, path string) response {
		return e.startFunction(nil).call(http.MethodPost, "/v1/routes?dryRun=true", at(host, path, a.url))
	}
	e.patch(httpRoutes.GroupVersion().WithResource("gateways"), "edge", obj{"spec": obj{"gatewayClassName": "another"}})
	dryRun("hub.example", "/app").refused(route.Conflict, "would hide the routes without a host")
	dryRun("hub.example", "/stored").want(http.StatusOK)
	dryRun("other.example", "/app").want(http.StatusOK)
}
