package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/stack"
)

var waits = flag.Int("waits", 30, "how many hand-written routes TestAFirstRequestArrivesAfterEachWait waits for, in each set-up")

func (f *function) waitFor(body obj) response { return f.call(http.MethodPost, "/v1/wait", body) }

var resourceOf = map[string]schema.GroupVersionResource{"HTTPRoute": httpRoutes, "IngressRoute": ingressRoutes}

func handWritten(kind, name, service string) string {
	if kind == "HTTPRoute" {
		return fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: %s, labels: {app: shop}},
  spec: {parentRefs: [{name: edge}], hostnames: [%[1]s.example], rules: [{matches: [{path: {value: /app}}], backendRefs: [{name: %s, port: 80}]}]}}`, name, service)
	}
	return fmt.Sprintf(`{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: %s, labels: {app: shop}},
  spec: {entryPoints: [web], routes: [{kind: Rule, match: 'Host("%[1]s.example") && PathPrefix("/app")', services: [{name: %s, port: 80}]}]}}`, name, service)
}

// forEachKind runs a test for each kind of HTTP route, in each class that can confirm it.
func forEachKind(t *testing.T, s setup, test func(e *env, kind string)) {
	t.Parallel()
	t.Run("IngressRoute", func(t *testing.T) { onBothLines(t, s, func(e *env) { test(e, "IngressRoute") }) })
	t.Run("HTTPRoute on a Gateway", func(t *testing.T) { test(onGateway(t, s), "HTTPRoute") })
	t.Run("HTTPRoute on Traefik", func(t *testing.T) {
		s := s
		s.neighbours, s.roles = true, []string{"liveroute-traefik"}
		e := onTraefik3(t, s)
		e.gateway(webListener)
		test(e, "HTTPRoute")
	})
}

// Each route is written, or given another Service, just before its wait.
func TestAFirstRequestArrivesAfterEachWait(t *testing.T) {
	forEachKind(t, setup{traefik: []string{"--providers.providersthrottleduration=2s"}}, func(e *env, kind string) {
		for _, name := range []string{"a", "b"} {
			e.pod(name)
			e.service(name)
		}
		var early, missed atomic.Int32
		routes := *waits / 2
		inFlight(routes, 15, func(i int) {
			name := fmt.Sprint("r", i)
			for _, service := range []string{"a", "b"} {
				e.apply("%s", handWritten(kind, name, service))
				if e.serves(name+".example/app", service) != nil {
					early.Add(1)
				}
				e.says(0, "wait --timeout=3m "+kind+"/"+name, "ready on 2 of 2")
				if err := e.serves(name+".example/app", service); err != nil {
					missed.Add(1)
					e.Error(err)
				}
			}
			e.remove(resourceOf[kind], name)
			e.says(0, "wait --timeout=3m --for=delete "+kind+"/"+name, "deleted")
			e.wantServed(name+".example/app", "")
		})
		fmt.Printf("%s: of %d first requests, %d missed without a wait, and %d after it\n", e.Name(), 2*routes, early.Load(), missed.Load())
		equal(e, "some missed without a wait", early.Load() > 0, true)
	})
}

func TestWaitSaysWhyNot(t *testing.T) {
	forEachKind(t, setup{replicas: 1}, func(e *env, kind string) {
		e.theirs()
		object, name := strings.ToLower(kind)+"/shop", obj{"kind": kind, "name": "shop", "timeout": "2s"}
		stalls := func(words ...string) {
			e.Helper()
			e.untilStalled(func() response { return e.waitFor(name) }, words...).refused(route.NotConfirmed, words...)
		}
		e.says(1, "wait "+object, "there is no "+kind)
		e.says(1, "wait -n kube-system "+object, "not open to this caller")
		e.service("late")
		e.apply("%s", handWritten(kind, "shop", "late"))
		e.says(3, "wait --timeout=3s "+object, "--timeout of 3s", "confirmed by 0 of 1")
		stalls("late")
		e.says(3, "wait --timeout=2s --for=delete "+object, "still exists")

		waiting := inBackground(func() response { return e.waitFor(obj{"kind": kind, "selector": "app=shop"}) })
		e.pod("late")
		waiting().want(http.StatusOK)
		e.wantServed("shop.example/app", "late")
		asStored := func() string {
			o := e.object(resourceOf[kind], "shop")
			return fmt.Sprint(o.GetGeneration(), o.GetAnnotations(), o.GetLabels())
		}
		written := asStored()
		e.says(0, "wait "+kind+" -l app=shop", object)
		manifests := "\ufeff{apiVersion: v1, kind: Service, metadata: {name: late}}\r\n---\r\n" + handWritten(kind, "shop", "late")
		stdout, _ := e.cli(0, manifests, "wait", "-f", "-", "-o", "name")
		equal(e, "the output", stdout, object+"\n")
		equal(e, "the object", asStored(), written)

		twin := strings.Replace(handWritten(kind, "shop", "theirs"), "name: shop,", "name: shop-2,", 1)
		e.apply("%s", twin)
		stalls("shop-2", "shop.example/app")
		must(e.cluster.Kubectl(e.Context(), twin, "delete", "-n", e.ns, "-f", "-"))(e)
		e.says(0, "wait --for=delete "+object+"-2")
		e.says(0, "wait "+object)
		e.awaitKinds("")
	})
}

func TestWaitForRulesOfEveryKind(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		e.theirs()
		e.pod("a")
		e.service("a")
		e.apply(`{apiVersion: traefik.io/v1alpha1, kind: TraefikService, metadata: {name: split}, spec: {weighted: {services: [{name: a, port: 80}, {name: theirs, port: http}]}}}`)
		e.apply(`{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: many}, spec: {routes: [
  {kind: Rule, match: 'Host("a.example")', services: [{name: split, kind: TraefikService}]},
  {kind: Rule, match: 'Host("a.example") && Method("POST")', services: [{name: a, port: http, weight: 1}, {name: theirs, port: 80, weight: 2}]},
  {kind: Rule, match: 'Host("b.example") && ClientIP("10.0.0.0/8")', services: [{name: a, port: 80}]}]}}`)
		e.says(0, "wait ingressroutes.traefik.io many", "ready on 1 of 1", "warning: ingressroute/many: no request can be derived", "ClientIP")
		e.moveIn(ingressRoute("rival", "Host(`b.example`) && PathPrefix(`/x`)", 1000))
		e.says(1, "wait ingressroute/many", "no request can be derived", "rival")

		e.apply(`{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: broken}, spec: {entryPoints: [web],
  routes: [{kind: Rule, match: 'Host("c.example")', middlewares: [{name: missing}], services: [{name: a, port: 80}]}]}}`)
		e.says(3, "wait --timeout=4s ingressroute/broken", "missing")

		secure, _ := e.tlsPod("secure", "db.example")
		e.service("secure", func(s *corev1.Service) { s.Spec.Ports = []corev1.ServicePort{{Name: "tls", Port: 8443}} })
		e.apply(`{apiVersion: traefik.io/v1alpha1, kind: IngressRouteTCP, metadata: {name: db}, spec: {entryPoints: [websecure], tls: {passthrough: true},
  routes: [{match: 'HostSNI("db.example")', services: [{name: secure, port: 8443}]}]}}`)
		e.says(0, "wait ingressroutetcp/db", "ready on 1 of 1")
		page := must(stack.Fetch(e.Context(), "https://"+e.traefiks[0].WebSecure+"/", "db.example"))(e)
		equal(e, "the backend", page.Header.Get(backendHeader), secure.name)
		e.apply(`{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: terminator}, spec: {entryPoints: [websecure], tls: {},
  routes: [{kind: Rule, match: 'Host("db.example")', services: [{name: a, port: 80}]}]}}`)
		e.says(0, "wait ingressroute/terminator")
		e.says(3, "wait --timeout=3s ingressroutetcp/db", "terminator")
	})
}

func TestWaitSeesWhatOnlyAClientWouldMeet(t *testing.T) {
	onBothLines(t, setup{replicas: 1, traefik: []string{"--providers.kubernetescrd.allowEmptyServices=true"}}, func(e *env) {
		e.theirs()
		e.service("empty")
		const object = `{apiVersion: traefik.io/v1alpha1, kind: %s, metadata: {name: %s}, spec: %s}`
		e.apply(object, "TraefikService", "mirror", `{mirroring: {name: empty, port: 80, mirrors: [{name: theirs, port: 80}]}}`)
		e.apply(object, "IngressRoute", "mirrored", `{routes: [{kind: Rule, match: 'Host("a.example")', services: [{name: mirror, kind: TraefikService}]}]}`)
		e.says(3, "wait --timeout=3s ingressroute/mirrored", "without a working server")

		// An object without entry points is also on one that carries no HTTP.
		e.apply(object, "IngressRouteTCP", "database", `{entryPoints: [websecure], routes: [{match: 'HostSNI("*")', services: [{name: theirs, port: 80}]}]}`)
		e.pod("empty")
		e.says(0, "wait ingressroute/mirrored", "the endpoints of TraefikService")
		e.wantServed("a.example/", "empty")

		e.apply(object, "IngressRouteTCP", "database", `{entryPoints: [websecure], tls: {passthrough: true}, routes: [{match: 'HostSNI("*")', services: [{name: theirs, port: 80}]}]}`)
		e.says(0, "wait ingressroutetcp/database")
		e.apply(object, "IngressRoute", "hostless", `{entryPoints: [websecure], tls: {}, routes: [{kind: Rule, match: 'PathPrefix("/hub")', services: [{name: theirs, port: 80}]}]}`)
		e.says(0, "wait ingressroute/hostless")
		equal(e, "who ends its TLS", must(stack.Fetch(e.Context(), "https://"+e.traefiks[0].WebSecure+"/", "db.example"))(e).Status, http.StatusNotFound)
		e.says(3, "wait --timeout=3s ingressroutetcp/database", "hostless")

		e.apply(object, "IngressRoute", "parent", `{routes: [{kind: Rule, match: 'Host("b.example")'}]}`)
		e.says(1, "wait ingressroute/parent", "a rule without services")
	})
}

func TestWaitReadsNoServiceOfAnotherTenants(t *testing.T) {
	onBothOutputs(t, setup{replicas: 1}, func(e *env) {
		kind := map[bool]string{true: "HTTPRoute", false: "IngressRoute"}[e.setup.gateway]
		e.theirs()
		other := e.inNamespace().ns
		e.apply("%s", handWritten(kind, "shop", "theirs, namespace: "+other))
		_, complaint := e.cli(3, "", "wait", "--timeout=3s", kind+"/shop")
		equal(e, "it tells whether the Service exists", strings.Contains(complaint, "has no server"), false)
	})
}

func TestWaitAsksEachListener(t *testing.T) {
	e := onGateway(t, setup{replicas: 1, traefik: []string{"--entrypoints.web.http.redirections.entrypoint.to=websecure"}})
	e.pod("a")
	h2c := "kubernetes.io/h2c"
	e.service("a", func(s *corev1.Service) { s.Spec.Ports[0].AppProtocol = &h2c })
	e.apply("%s", strings.Replace(handWritten("HTTPRoute", "shop", "a"), "{name: edge}", "{name: edge}, {name: elsewhere}", 1))
	e.says(3, "wait --timeout=3s httproute/shop", `listener "web"`)
	e.gateway(webListener + "," + strings.Replace(httpsListener, "default-certificate", "missing", 1))
	e.says(3, "wait --timeout=3s httproute/shop")
	e.gateway(webListener + "," + httpsListener)
	e.says(0, "wait httproute/shop", `the listener "web" redirects`, "elsewhere was not asked")
	contains(e, must(stack.Fetch(e.Context(), "https://"+e.traefiks[0].WebSecure+"/app", "shop.example"))(e).Body, "a HTTP/2.0")

	e.apply("%s", strings.Replace(handWritten("HTTPRoute", "shop", "a"), "{name: edge}", "{name: edge, sectionName: https}, {name: edge, sectionName: htps}", 1))
	e.says(0, "wait httproute/shop", "parentRef 2 names no listener")
}

// No router shows which Middlewares it had before, or how it treats the Host header.
func TestWaitIsForTheObjectAsItIsNow(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		valve := e.addLaggingReplica()
		e.theirs()
		manifest := handWritten("IngressRoute", "shop", "theirs")
		e.apply("%s", manifest)
		e.says(0, "wait ingressroute/shop", "2 of 2")
		open := valve.shut("ingressroutes")
		e.apply("%s", strings.Replace(manifest, "port: 80", "port: 80, passHostHeader: false", 1))
		e.says(3, "wait --timeout=3s ingressroute/shop", "1 of 2", "has not shown that it has read")
		open()
		e.says(0, "wait ingressroute/shop")
	})
}

func TestWaitRefusesMistakes(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	for command, words := range map[string]string{
		"wait": "needs a KIND/NAME", "wait pod/a": "none of IngressRoute", "wait ingressroute": "either a name or a selector",
		"wait ingressroute/a -l b": "either a name or a selector", "wait ingressroute/a --for=jsonpath": "ready or delete", "wait -f x ingressroute/a": "leave out",
	} {
		e.says(2, command, words)
	}
	e.says(1, "wait ingressroute -l a=b=c", "selector")
	e.says(1, "wait ingressroute -l a=b", "there is no IngressRoute with the labels")
	e.says(1, "wait ingressroute/a,metadata.name=b", "not a name that Kubernetes allows")
	e.says(0, "wait ingressroute -l a=b --for=delete")
	_, complaint := e.cli(1, "{kind: Service}", "wait", "-f", "-")
	contains(t, complaint, "there is no IngressRoute")
	e.waitFor(obj{"kind": "ingressroute", "name": "a", "timeout": "soon"}).refused(route.Invalid, "timeout")
	e.theirs()
	e.foreignRoute("a", "Host(`a`)", "theirs")
	e.startFunction(byTraffic).says(1, "wait ingressroute/a", "only by its API")
}
