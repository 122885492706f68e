package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/stack"
)

func TestStockJupyterHubBehindAGateway(t *testing.T) {
	t.Parallel()
	c := must(startCluster(t.Context(), stack.Options{WithoutTraefikCRDs: true}, must(stack.GatewayCRDs(t.Context()))(t)...))(t)
	t.Cleanup(c.Stop)
	e := newEnv(t, traefik3, setup{cluster: c, gateway: true, replicas: 1})
	h := e.newHub().start(stockProxy(e.function))
	const ada = "ada+lab@example.org"
	browser := h.logIn(ada)
	h.browse(browser, "/hub/spawn", nil)
	h.awaitServer(ada, "", true)
	server := "/user/" + hubEscape(ada)
	e.wantJupyter(server)
	contains(t, h.browse(browser, server+"/", nil), server+"/\n", "Jupyter Server") // by way of OAuth
	contains(t, h.kernel(server)("6 * 7"), `"42"`)                                  // over a WebSocket

	before := e.versions()
	h.checkRoutes()
	equal(t, "a sweep's work", fmt.Sprint(e.sweep()), fmt.Sprint(sweepReport{Complete: true, Checked: 2}))
	equal(t, "versions", e.versions(), before)
	equal(t, "findings", e.diagnosis(), "")
	h.stop(ada, "")
	e.eventually(func() error {
		return is("a stopped server's path, at the Hub", e.fetch(server+"/api").Status, http.StatusFound)
	})
}

func TestGatewaysListeners(t *testing.T) {
	e := onGateway(t, setup{replicas: 1})
	a, _ := e.tlsPod("a", "a.backend")
	with := func(fields obj) obj { fields["target"] = a.url; return fields }
	e.post(with(obj{"sticky": true})).refused(route.Invalid, "sticky")
	e.post(with(obj{"errorPage": obj{"target": a.url}})).refused(route.Invalid, "errorPage")
	e.post(obj{"protocol": "tcp", "port": 5432, "target": a.ip + ":5432"}).refused(route.Forbidden, "tcp")
	equal(t, "objects", e.kinds(), "")
	e.says(0, "add /a "+a.url+" --dry-run", "create", "HTTPRoute", "Endpoints")

	// As Traefik's chart has it, the Service's ports have other numbers than the listeners.
	e.gateway(`{name: plain, protocol: HTTP, port: 8000, hostname: "*.plain.example"},
  {name: https, protocol: HTTPS, port: 8443, hostname: secure.example, tls: {certificateRefs: [{name: default-certificate}]}},
  {name: tls, protocol: TLS, port: 8443, hostname: "*.db.example", tls: {mode: Passthrough}},
  {name: one, protocol: TLS, port: 8443, hostname: one.example, tls: {mode: Passthrough}}`)
	e.apply(`{apiVersion: v1, kind: Service, metadata: {name: traefik}, spec: {ports: [{name: web, port: 8080, targetPort: 8000}, {name: websecure, port: 443, targetPort: 8443}]}}`)
	f := e.startFunction(vars{"LIVEROUTE_TIMEOUT": "1m"})
	equal(t, "url", f.add(at("a.plain.example", "/a", a.url)).Status.URL, "http://a.plain.example:8080/a")
	e.wantServed("a.plain.example/a", "a")
	status := f.add(to("/", a.url)).Status
	equal(t, "url", status.URL, "https://secure.example/")
	contains(t, fmt.Sprint(status.Warnings), `the certificateRefs of the listener "https"`)
	equal(t, "over TLS", e.overTLS("secure.example"), "a")
	id := f.add(obj{"protocol": "passthrough", "host": "a.db.example", "target": a.ip + ":8443"}).ID
	e.wantCertificate("a.db.example", "a.backend")
	f.deleteID(id).want(http.StatusNoContent)
	e.wantCertificate("a.db.example", "default.example")
	f.post(obj{"protocol": "passthrough", "host": "one.example", "target": a.ip + ":8443"}).refused(route.Invalid, `listener "one"`)

	// Each of these would take the whole minute if the wait went on.
	start := time.Now()
	named := e.startFunction(vars{"LIVEROUTE_TIMEOUT": "1m", "LIVEROUTE_GATEWAY": e.ns + "/edge/plain"})
	named.post(at("other.example", "/", a.url)).refused(route.NotConfirmed, "NoMatchingListenerHostname")
	named = e.startFunction(vars{"LIVEROUTE_TIMEOUT": "1m", "LIVEROUTE_GATEWAY": e.ns + "/edge/gone"})
	named.post(to("/b", a.url)).refused(route.NotConfirmed, "NoMatchingParent")
	contains(t, named.diagnosis(), "error listener", "edge/gone has no listener")
	e.gateway(`{name: web, protocol: HTTP, port: 8000, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {edge: public}}}}}`)
	f = e.startFunction(vars{"LIVEROUTE_TIMEOUT": "1m"})
	f.post(to("/c", a.url)).refused(route.NotConfirmed, "NotAllowedByListeners")
	f.chpAdd("/user/ada", a.url).want(http.StatusServiceUnavailable)
	f.deletePath("/c").want(http.StatusNoContent)
	contains(t, f.diagnosis(), "error canary", "NotAllowedByListeners")
	equal(t, "a wait went on", time.Since(start) > 50*time.Second, false)

	missing := e.startFunction(vars{"LIVEROUTE_GATEWAY": e.ns + "/gone"})
	missing.post(to("/d", a.url)).refused(route.Unavailable, "/gone", "does not exist")
	contains(t, missing.diagnosis(), "error gateway", "does not exist")
}

// The replica that does not lag writes every route's status, so that says nothing.
func TestGatewayReplicaLags(t *testing.T) {
	e := onGateway(t, setup{replicas: 1})
	valve, impatient := e.addLaggingReplica(), e.impatient(vars{"LIVEROUTE_TIMEOUT": "1500ms"})
	behind := func(resource string, request func(*function) response) {
		t.Helper()
		open, before := valve.shut(resource), len(e.sink.Events())
		request(impatient).refused(route.NotConfirmed)
		equal(t, "events while "+resource+" lag", len(e.sink.Events()), before)
		open()
		request(e.function).want(http.StatusOK, http.StatusNoContent)
	}
	e.add(to("/x", e.pod("old").url))
	stop := e.steadyTraffic("/x", "old", "httproutes", "services", "endpointslices")
	for _, resource := range []string{"httproutes", "services", "endpointslices"} {
		b := e.pod(resource)
		behind(resource, func(f *function) response { return f.post(to("/x", b.url)) })
		e.wantServed("/x", resource)
	}
	stop()
	behind("httproutes", func(f *function) response { return f.deletePath("/x") })
	e.wantServed("/x", "")

	for _, resource := range []string{"tlsroutes", "services"} {
		b, _ := e.tlsPod("tls-"+resource, resource)
		behind(resource, func(f *function) response {
			return f.post(obj{"protocol": "passthrough", "host": "db.example", "target": b.ip + ":8443"})
		})
		e.wantCertificate("db.example", resource)
	}
	behind("tlsroutes", func(f *function) response {
		return f.call(http.MethodDelete, "/v1/routes?protocol=passthrough&host=db.example", nil)
	})
	e.wantCertificate("db.example", "default.example")

	// A stranger has the address of a Service's former pod, and answers for it on the lagging replica.
	first := e.podIn(e.ns, "first", "app")
	e.service("app")
	id := e.add(to("/app", "app")).ID
	open := valve.shut("endpointslices")
	e.podIn(e.ns, "second", "app")
	e.finishPod("first")
	e.awaitNoEndpoint(first.ip)
	e.handOn(first, "stranger")
	impatient.stalls(to("/app", "app"), "latest EndpointSlices")
	e.pending(id, "latest EndpointSlices")
	open()
	e.add(to("/app", "app"))
	e.wantServed("/app", "second")
}

func TestGatewayRouteNeverCompetesWithANeighbour(t *testing.T) {
	e := onGateway(t, setup{replicas: 1})
	twin := e.sibling("x")
	e.traefiks[0].Kill()
	e.traefiks = e.startTraefiks(1, "--providers.kubernetesgateway.namespaces="+e.ns+","+twin.ns)
	e.publishReplicas(e.traefiks...)
	e.theirs()
	a := e.pod("a")

	e.moveIn(httpRoute("older", "a.example", "/app/"))
	e.post(at("a.example", "/app", a.url)).refused(route.Conflict, e.ns+"/older", "the same requests")
	e.wantServed("a.example/app", "theirs")
	e.add(at("b.example", "/app", a.url))

	// One that comes later may win at any reload. The route can still be changed.
	id := e.add(at("a.example", "/mine", a.url)).ID
	later := httpRoute("later", "a.example", "/mine")
	e.moveIn(later)
	e.eventually(func() error { return is("the state", e.get(id).result().Status.State, route.Pending) })
	e.impatient().stalls(at("a.example", "/mine", e.pod("b").url), "has the route, but")
	e.moveOut(later)
	e.wantServed("a.example/mine", "b")

	twin.apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: namesake},
  spec: {parentRefs: [{name: edge, namespace: %s}], hostnames: [x.example], rules: [{backendRefs: [{name: web, port: 80}]}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: TLSRoute, metadata: {name: db},
  spec: {parentRefs: [{name: edge, namespace: %[1]s}], hostnames: [db.example], rules: [{backendRefs: [{name: db, port: 443}]}]}}`, e.ns)
	e.service("x-web", func(s *corev1.Service) { s.Spec.Selector = map[string]string{"app": "a"} })
	for rival, r := range map[string]obj{"namesake": at("a.example", "/web", "x-web"), "db": {"protocol": "passthrough", "host": "db.example", "target": a.ip + ":8443"}} {
		e.eventually(func() error { // the API server's cache may lag
			return is("the dry run's status", e.call(http.MethodPost, "/v1/routes?dryRun=true", r).status, http.StatusConflict)
		})
		e.post(r).refused(route.Conflict, twin.ns+"/"+rival)
	}

	// A namesake that was added at the same moment has passed that check too.
	e.service("x-api", func(s *corev1.Service) { s.Spec.Selector = map[string]string{"app": "a"} })
	f, proxy := e.proxied(vars{"LIVEROUTE_TIMEOUT": "3s"})
	addNamesake := sync.OnceFunc(func() {
		twin.apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: racer},
  spec: {parentRefs: [{name: edge, namespace: %s}], hostnames: [y.example], rules: [{backendRefs: [{name: api, port: 80}]}]}}`, e.ns)
	})
	proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if isWrite(r) {
			addNamesake()
		}
		forward.ServeHTTP(w, r)
	})
	f.post(at("a.example", "/api", "x-api")).refused(route.NotConfirmed, twin.ns+"/racer")

	e.revokeNeighbours()
	contains(t, e.diagnosis(), "error rights", "liveroute-neighbours")
}

func TestAControllersStatusIsNoOtherWriter(t *testing.T) {
	e := onGateway(t, setup{replicas: 1})
	f, proxy := e.proxied(nil)
	var disturbed atomic.Int32
	var isRepeat atomic.Bool
	proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		// Before every write of a record but its repeat, another controller has its say.
		if strings.Contains(r.URL.Path, "/httproutes/") && isWrite(r) && !isRepeat.Swap(!isRepeat.Load()) {
			status := obj{"parents": []obj{{"parentRef": obj{"name": fmt.Sprint("other-", disturbed.Add(1))}, "controllerName": "example.org/other", "conditions": []obj{{
				"type": "Accepted", "status": "True", "reason": "Accepted", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z",
			}}}}}
			_ = e.cluster.Client.RESTClient().Patch(types.MergePatchType).AbsPath(r.URL.Path, "status").Body(encode(obj{"status": status})).Do(r.Context())
		}
		forward.ServeHTTP(w, r)
	})
	f.add(to("/x", e.pod("a").url))
	f.add(to("/x", e.pod("b").url))
	f.deletePath("/x").want(http.StatusNoContent)
	equal(t, "objects", e.kinds(), "")
	equal(t, "events", len(e.sink.Events()), 3)
	equal(t, "writes that were disturbed", disturbed.Load() >= 3, true)
}

// gatewayOnAnotherPort returns the env of clients who have moved to the Gateway.
func (e *env) gatewayOnAnotherPort() *env {
	e.gateway(`{name: other-port, protocol: HTTP, port: 5432}`)
	moved := *e
	moved.traefiks = []*stack.Traefik{{Web: e.traefiks[0].TCP}}
	return &moved
}

// The steps here and in the next test are those of docs/gateway.md.
func TestMovingATableToAGateway(t *testing.T) {
	e := onGateway(t, setup{replicas: 1, roles: tenantRoles, vars: vars{"LIVEROUTE_GATEWAY": "", "LIVEROUTE_GATEWAY_SERVICE": ""}})
	viaGateway := e.gatewayOnAnotherPort()
	e.function = e.startFunction(vars{"LIVEROUTE_CONFIG": e.file(fmt.Sprintf(
		"{classes: {default: {}, gateway: {gateway: %[1]s/edge, gatewayService: %[1]s/traefik}}, tenants: {default: {classes: [default, gateway]}}}", e.ns))})
	a := e.pod("a")
	e.add(to("/", e.pod("root").url))
	e.add(obj{"path": "/a", "target": a.url, "stripPrefix": true})

	stop := e.steadyTraffic("/a/x", "a")
	old, _ := e.cli(0, "", "list", "--class", "default", "-o", "yaml")
	e.cli(0, strings.ReplaceAll(old, "class: default\n", "class: gateway\n"), "apply", "-f", "-")
	stop()
	stop = viaGateway.steadyTraffic("/a/x", "a")
	equal(t, "routes", e.paths(), "/ /a / /a")
	equal(t, "a sweep's work", fmt.Sprint(e.sweep()), fmt.Sprint(sweepReport{Complete: true, Checked: 4}))
	e.cli(0, old, "delete", "-f", "-")
	stop()
	e.wantServed("/a/x", "")
	viaGateway.wantServed("/", "root")

	// A delete by id alone cannot know which kind of object its tombstone should be.
	late, id := obj{"class": "gateway", "path": "/late", "target": a.url}, route.Identity{Class: "gateway", Protocol: route.HTTP, Path: "/late"}.ID()
	before := time.Now().UTC().Format(time.RFC3339Nano)
	e.send(events.TypeDelete, obj{"id": id}).event(events.TypeDeleted)
	e.send(events.TypeAdd, late, "Ce-Time", before).refused(route.Superseded)
	e.add(late)
	viaGateway.wantServed("/late", "a")
	equal(t, "IngressRoutes", len(e.objects(ingressRoutes)), 0)
}

func TestADeleteByIDSparesAnObjectThatWasLeftBehind(t *testing.T) {
	e := onGateway(t, setup{replicas: 1, roles: tenantRoles, vars: vars{"LIVEROUTE_GATEWAY": "", "LIVEROUTE_GATEWAY_SERVICE": ""}})
	e.gatewayOnAnotherPort()
	withMoved := func(class string) *function {
		return e.startFunction(vars{"LIVEROUTE_CONFIG": e.file(
			"{classes: {default: {}, moved: {" + class + "}}, tenants: {default: {classes: [default, moved]}}}")})
	}
	r, before := obj{"class": "moved", "path": "/x", "target": e.pod("a").url}, time.Now().UTC().Format(time.RFC3339Nano)
	id := withMoved("traefikService: " + e.ns + "/traefik").add(r).ID

	f := withMoved(fmt.Sprintf("gateway: %[1]s/edge, gatewayService: %[1]s/traefik", e.ns))
	f.send(events.TypeDelete, obj{"id": id}).refused(route.Conflict, "no longer writes IngressRoutes")
	f.send(events.TypeAdd, r, "Ce-Time", before).refused(route.Superseded)
	e.wantServed("/x", "a")
}

func TestGivingAClassAGateway(t *testing.T) {
	e := onGateway(t, setup{replicas: 1})
	viaGateway := e.gatewayOnAnotherPort()
	before := e.startFunction(vars{"LIVEROUTE_GATEWAY": "", "LIVEROUTE_GATEWAY_SERVICE": ""})
	hub, ada := e.pod("hub"), e.pod("ada")
	addAll := func(f *function) {
		f.chpAddHub(hub.url).want(http.StatusCreated)
		f.chpAdd("/user/ada", ada.url).want(http.StatusCreated)
	}
	addAll(before)
	stop := e.steadyTraffic("/user/ada/lab", "ada")
	equal(t, "the Hub's routes", e.chpKeys(), "")
	report, told := e.sweep(), len(e.sink.Events())
	contains(t, fmt.Sprint(report.Warnings), `"/user/ada"`, `"/"`, "no longer writes IngressRoutes")
	report.Warnings = nil
	equal(t, "a sweep's work", fmt.Sprint(report), fmt.Sprint(sweepReport{Complete: true}))
	e.deletePath("/user/ada").refused(route.Conflict, "goes on serving")
	equal(t, "events", len(e.sink.Events()), told)
	addAll(e.function)
	contains(t, e.diagnosis(), "warning left-behind", "2 routes", "no longer writes IngressRoutes")
	stop()

	stop = viaGateway.steadyTraffic("/user/ada/lab", "ada")
	must(e.cluster.Kubectl(e.Context(), "", "delete", "-n", e.ns, "ingressroutes.traefik.io,ingressroutetcps.traefik.io", "-l", "app.kubernetes.io/managed-by=liveroute"))(e)
	e.awaitKinds("HTTPRoute HTTPRoute Service Service Endpoints Endpoints")
	stop()
	viaGateway.wantServed("/hub/", "hub")
	equal(t, "findings", e.diagnosis(), "")
}
