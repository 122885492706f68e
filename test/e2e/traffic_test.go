package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/stack"
)

// chartDefaults are the flags in which Traefik's chart differs from the tests' usual ones.
var chartDefaults = []string{
	"--api.insecure=false", "--providers.providersthrottleduration=2s", "--providers.kubernetescrd.allowemptyservices=true", "--entrypoints.websecure.http.tls=true",
}

func TestTrafficAtTheChartsDefaults(t *testing.T) {
	onBothLines(t, setup{race: true, traefik: chartDefaults, vars: byTraffic}, func(e *env) {
		e.remove(stack.TraefikResource("tlsstores"), "default") // so that each reload has a new certificate
		hub, a, b := e.pod("hub"), e.pod("a"), e.pod("b")
		first, _ := e.tlsPod("first", "first")
		second, _ := e.tlsPod("second", "second")
		secure := e.startFunction(vars{"LIVEROUTE_ENTRYPOINTS": "websecure", "LIVEROUTE_TLS": "default"})
		e.add(to("/", hub.url))
		e.wantServed("/", "hub")

		// These share the throttle's periods.
		lives := []func(){
			func() {
				for _, to := range []backend{a, b} {
					equal(e, "a Hub's add", asAHub(func() response { return e.chpAdd("/user/ada", to.url) }), http.StatusCreated)
					e.wantServed("/user/ada", to.name)
				}
				equal(e, "its delete", e.deletePath("/user/ada").status, http.StatusNoContent)
				e.wantServed("/user/ada", "hub")
			},
			func() {
				for _, path := range []string{"/a%2Bb@c", "/j%C3%B6rg"} {
					equal(e, "an add", e.post(to(path, a.url)).status, http.StatusCreated)
					e.wantServed(path, "a")
					equal(e, "a delete by event", e.send(events.TypeDelete, obj{"path": path}).status, http.StatusOK)
					e.wantServed(path, "hub")
				}
			},
			func() {
				for _, to := range []backend{first, second} {
					equal(e, "passthrough", e.post(obj{"protocol": "passthrough", "host": "db.example", "target": to.ip + ":8443"}).status/100, 2)
					equal(e, "its backend", e.overTLS("db.example"), to.name+" "+to.name)
				}
				equal(e, "its delete", e.call(http.MethodDelete, "/v1/routes?protocol=passthrough&host=db.example", nil).status, http.StatusNoContent)
				equal(e, "its backend", e.overTLS("db.example"), " ")
			},
			func() {
				equal(e, "HTTPS", secure.post(at("a.example", "/", a.url)).status, http.StatusCreated)
				equal(e, "its backend", e.overTLS("a.example"), "a a")
				equal(e, "its delete", secure.deleteID(idOf("a.example", "/")).status, http.StatusNoContent)
			},
		}
		inFlight(len(lives), len(lives), func(i int) { lives[i]() })
		e.ok(e.strays())
	})
}

// asAHub repeats a call that gets a 503, and returns the last status.
func asAHub(call func() response) (status int) {
	for range 4 {
		if status = call().status; status != http.StatusServiceUnavailable {
			break
		}
	}
	return status
}

// overTLS returns the backend that each replica, asked once, gives a server name to.
func (e *env) overTLS(host string) string {
	var names []string
	for _, t := range e.traefiks {
		page, _ := stack.Fetch(e.Context(), "https://"+t.WebSecure, host)
		names = append(names, page.Header.Get(backendHeader))
	}
	return strings.Join(names, " ")
}

func TestStockJupyterHubWithoutTheAPI(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, traefik: chartDefaults, vars: byTraffic})
	h := e.newHub().start(stockProxy(e.function))
	server := h.spawn("ada", "")
	e.wantJupyter(server)
	h.stop("ada", "")
	e.eventually(func() error {
		return is("a stopped server's path, at the Hub", e.fetch(server+"/api").Status, http.StatusFound)
	})
}

func TestTrafficSeesAWatchLag(t *testing.T) {
	onBothLines(t, setup{replicas: 1, vars: byTraffic, traefik: []string{"--providers.kubernetescrd.allowemptyservices=true"}}, func(e *env) {
		valve, impatient := e.addLaggingReplica(), e.impatient(vars{"LIVEROUTE_TIMEOUT": "1500ms"})
		a, _ := e.tlsPod("a", "a")
		e.eventually(func() error { // from which the instance learns of the entry points
			return is("a first add", impatient.post(to("/first", a.url)).status/100, 2)
		})
		for i, resources := range watched {
			r, db := to(fmt.Sprint("/", i), a.url), obj{"protocol": "passthrough", "host": fmt.Sprint("db", i, ".example"), "target": a.ip + ":8443"}
			open, cases := valve.shut(resources...), []stall{{route: r}}
			if resources[0] != "middlewares" && resources[0] != "serverstransports" {
				cases = append(cases, stall{route: db})
			}
			impatient.allStall(cases...)
			open()
			e.add(r)
			e.wantServed(fmt.Sprint("/", i), "a")
			e.add(db)
			e.wantCertificate(db["host"].(string), "a")
		}

		// The lagging replica still has a Service's former pod, which is a stranger's by now.
		former, _ := e.tlsPod("former", "former")
		service := e.service("former", func(s *corev1.Service) {
			s.Spec.Ports = append(s.Spec.Ports, corev1.ServicePort{Name: "tls", Port: 8443})
		})
		web, db := to("/service", service.Name), obj{"protocol": "passthrough", "host": "service.example", "target": "svc/former:tls"}
		e.add(web)
		e.add(db)
		open := valve.shut("endpoints", "endpointslices")
		e.patch(services, service.Name, obj{"spec": obj{"selector": obj{"app": "a"}}})
		e.eventually(func() error { return serves(e.T, e.traefiks[:1], "/service", "a") })
		e.awaitNoEndpoint(former.ip)
		impatient.allStall(stall{web, []string{"not behind Service former"}}, stall{db, []string{"not the backend"}})
		open()

		e.deleteWaitsFor(valve, impatient, a.url)
	})
}

// awaitNoEndpoint waits until Kubernetes has taken an address out of all Services.
func (e *env) awaitNoEndpoint(ip string) {
	e.eventually(func() error {
		for _, kind := range []schema.GroupVersionResource{endpoints, endpointSlices} {
			list := must(e.cluster.Dynamic.Resource(kind).Namespace(e.ns).List(e.Context(), metav1.ListOptions{}))(e)
			// A killed request leaves its sentinel, which has a copy of one address and no client, to the sweep.
			items := slices.DeleteFunc(list.Items, func(u unstructured.Unstructured) bool { return strings.Contains(u.GetName(), "-sentinel-") })
			if strings.Contains(string(encode(items)), `"`+ip+`"`) {
				return fmt.Errorf("%s is still among the %s", ip, kind.Resource)
			}
		}
		return nil
	})
}

func TestTrafficRefusesWhatItCannotShow(t *testing.T) {
	onBothLines(t, setup{replicas: 1, vars: byTraffic, roles: tenantRoles}, func(e *env) {
		a := e.pod("a")
		tcp := e.startFunction(vars{"LIVEROUTE_CONFIG": e.file("classes: {default: {ports: {5432: tcp}}}")})
		tcp.post(obj{"protocol": "tcp", "port": 5432, "target": a.ip + ":8888"}).refused(route.Invalid, "LIVEROUTE_CONFIRM=auto")
		unnamed := e.impatient(vars{"LIVEROUTE_ENTRYPOINTS": "tcp"})
		unnamed.post(to("/unnamed", a.url)).refused(route.Unavailable, `no port named "tcp"`, "LIVEROUTE_ENTRYPOINT_PORTS")
		contains(e, unnamed.diagnosis(), "error entry-point", "LIVEROUTE_ENTRYPOINT_PORTS")
		e.startFunction(vars{"LIVEROUTE_ENTRYPOINTS": "tcp", "LIVEROUTE_ENTRYPOINT_PORTS": "tcp=5432", "LIVEROUTE_TRAEFIK_API": e.traefiks[0].IP()}).add(to("/unnamed", a.url))

		// Traefik 2 would take the braces for a pattern, and the route would take its siblings' requests.
		if e.line.Version == traefik2.Version {
			e.impatient().stalls(to("/run/{exp}", a.url))
		} else {
			e.wantServed(e.add(to("/run/{exp}", a.url)).Status.URL, "a")
			e.wantServed(e.add(to("/run/50%25", a.url)).Status.URL, "a")
		}
		e.wantServed("/run/other", "")

		d := e.newDask()
		d.run(true)
		e.apiServerEvent("resource", "update", d.object()).refused(route.Invalid, "LIVEROUTE_CONFIRM=auto")

		certificate, _, err := stack.Certificate("client")
		e.ok(err)
		e.apply(`{apiVersion: v1, kind: Secret, metadata: {name: clients}, stringData: {tls.ca: %q}}
---
{apiVersion: traefik.io/v1alpha1, kind: TLSOption, metadata: {name: mutual}, spec: {clientAuth: {secretNames: [clients], clientAuthType: RequireAndVerifyClientCert}}}`, certificate)
		e.traefiks = e.startTraefiks(1, "--entrypoints.websecure.http.tls.options="+e.ns+"-mutual@kubernetescrd")
		e.publishReplicas(e.traefiks...)
		secure := e.startFunction(vars{"LIVEROUTE_ENTRYPOINTS": "websecure", "LIVEROUTE_TLS": "default"})
		secure.post(at("a.example", "/", a.url)).refused(route.Conflict, "client certificate", "LIVEROUTE_CONFIRM=auto")
		equal(e, "routes", e.paths("host=a.example"), "")
	})
}

func TestSweepRemovesTheSentinelOfAKilledRequest(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, vars: byTraffic})
	e.add(to("/a", e.pod("a").url))
	doomed, thaw := e.impatient(), e.freeze(e.traefiks[0])
	deleting := inBackground(func() response { return doomed.deletePath("/a") })
	e.eventually(func() error { return is("a sentinel", strings.Count(e.versions(), "sentinel"), 5) })
	doomed.process.Kill()
	deleting()
	thaw()
	equal(t, "routes", e.paths(), "")
	e.eventually(func() error { e.sweep(); return is("objects", e.kinds(), "") })
	equal(t, "route.deleted events", len(e.sink.Events(events.TypeDeleted)), 1)
}
