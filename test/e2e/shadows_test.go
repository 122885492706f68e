package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/stack"
)

// The ways in which a route can be confirmed among neighbours. closed is auto where the entry points cannot be reached.
var (
	byTraffic = vars{"LIVEROUTE_CONFIRM": "traffic", "LIVEROUTE_TRAEFIK_API_PORT": "1"}
	closed    = vars{"LIVEROUTE_ENTRYPOINT_PORTS": "web=1,websecure=1"}
	ways      = map[string]vars{"auto": nil, "closed": closed, "traffic": byTraffic}
)

// pending checks that get says of a route that it is not ready, for a cause with the given words.
func (f *function) pending(id string, words ...string) {
	f.t.Helper()
	status := f.get(id).want(http.StatusOK).result().Status
	equal(f.t, "the state of "+id, status.State, route.Pending)
	contains(f.t, status.Detail, words...)
}

func idOf(host, path string) string {
	return route.Identity{Class: "default", Protocol: route.HTTP, Host: host, Path: path}.ID()
}

// stall is a route that is not to be confirmed, for a cause with some words.
type stall struct {
	route obj
	words []string
}

// allStall adds several such routes at once.
func (f *function) allStall(cases ...stall) {
	f.t.Helper()
	var answers []func() response
	for _, c := range cases {
		answers = append(answers, inBackground(func() response {
			return f.untilStalled(func() response { return f.post(c.route) }, c.words...)
		}))
	}
	for i, answer := range answers {
		answer().refused(route.NotConfirmed, cases[i].words...)
	}
}

func TestShadowedRouteIsNotReady(t *testing.T) {
	onBothLines(t, setup{replicas: 1, neighbours: true, vars: vars{"LIVEROUTE_PUBLIC_URL": "http://hub.example"}}, func(e *env) {
		e.theirs()
		ada, _ := e.tlsPod("ada", "ada")
		users := ingressRoute("all-users", "PathPrefix(`/user`)", 0)
		e.moveIn(users, ingress("deeper", "a.example", "/app/", false), ingress("same-rule", "same.example", "/app", false), ingress("wildcard", "*.example.org", "/", true))
		e.add(at("hub.example", "/own", e.pod("hub").url))
		for way, settings := range ways {
			f := e.startFunction(settings)
			naming := func(router string) []string {
				if way == "traffic" { // which cannot tell
					return []string{"something else"}
				}
				return []string{"something else", router}
			}
			cases := []stall{
				{to("/user/ada", ada.url), naming("all-users")},
				{at("a.example", "/app", ada.url), naming("deeper")},
				{at("same.example", "/app", ada.url), naming("same-rule")},
				{obj{"path": "/own/ada", "target": ada.url, "probe": obj{}}, []string{idOf("hub.example", "/own")}},
			}
			db := obj{"protocol": "passthrough", "host": "db.example.org", "target": ada.ip + ":8443"}
			if e.line.Version == traefik3.Version {
				cases = append(cases, stall{db, naming("wildcard")})
			} else { // which gives a name to a passthrough route before a wildcard
				f.add(db)
				e.wantCertificate("db.example.org", "ada")
			}
			f.allStall(cases...)
			f.pending(idOf("", "/user/ada"), "something else")
			e.wantServed("same.example/app", "theirs")
		}
		equal(e, "route.ready events", len(slices.DeleteFunc(e.sink.Events(events.TypeReady), func(ready event.Event) bool { return resultOf(e.T, ready).Protocol != route.HTTP })), 1)

		// A Hub that is to take over from the neighbour must get its routes stored.
		for way, settings := range ways {
			f, key := e.startFunction(settings), "/user/"+way
			f.chpAdd(key, e.pod("first-"+way).url).want(http.StatusCreated)
			f.chpAdd(key, ada.url).want(http.StatusCreated)
			f.pending(idOf("", key), "something else")
			contains(e, f.chpKeys(), key)
			contains(e, f.diagnosis(), "warning shadowed", key)
		}
		told := len(e.sink.Events(events.TypeReady))
		report := e.sweep()
		contains(e, fmt.Sprint(report.Complete, report.Warnings), "true", "all-users")
		e.moveOut(users)
		for way := range ways {
			e.wantServed("hub.example/user/"+way, "ada")
		}
		e.sweep()
		for way := range ways {
			isReady := func(ready event.Event) bool { return ready.Subject() == idOf("", "/user/"+way) }
			equal(e, "route.ready once the neighbour has gone", slices.IndexFunc(e.sink.Events(events.TypeReady), isReady) >= told, true)
		}
	})
}

func TestNewRouteLeavesNeighboursAlone(t *testing.T) {
	onBothLines(t, setup{replicas: 1, neighbours: true}, func(e *env) {
		e.theirs()
		ours, _ := e.tlsPod("ours", "ours")
		e.moveIn(e.site("their-site", "example.com"), ingressRoute("fallback", "PathPrefix(`/`)", 1))
		functions := []*function{e.startFunction(byTraffic), e.function}
		if e.listenersAreRouters() { // which traffic cannot see, and so cannot pass
			functions[0].post(to("/", ours.url)).refused(route.NotConfirmed, "answers 404")
			functions = functions[1:]
		}
		for _, f := range functions {
			f.add(to("/", ours.url))
			e.wantServed("example.com/", "theirs")
			e.wantServed("other.example/", "ours")
		}
		e.add(to("/docs/v2", e.pod("docs").url))
		e.wantServed("example.com/docs/v2", "theirs")
		e.wantServed("www.example.com/docs/v2", "docs")

		// The root goes on outranking a fallback that it outranked in the release.
		e.moveIn(ingressRoute("greedier", "PathPrefix(`/`)", 10))
		e.add(to("/", ours.url))
		e.wantServed("example.com/", "theirs")
		e.wantServed("other.example/", "ours")

		// An HTTPS route would take a whole host from a passthrough route, and its TLS options from another HTTPS route.
		e.apply(`{apiVersion: traefik.io/v1alpha1, kind: IngressRouteTCP, metadata: {name: their-db}, spec: {entryPoints: [websecure], tls: {passthrough: true},
  routes: [{match: 'HostSNI("db.example")', services: [{name: theirs, port: 80}]}]}}
---
{apiVersion: traefik.io/v1alpha1, kind: TLSOption, metadata: {name: modern}, spec: {minVersion: VersionTLS13}}`)
		e.moveIn(neighbour{"strict", `{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: strict}, spec: {entryPoints: [websecure],
  tls: {options: {name: modern}}, routes: [{kind: Rule, match: 'Host("strict.example")', services: [{name: theirs, port: 80}]}]}}`})
		secure := e.startFunction(vars{"LIVEROUTE_ENTRYPOINTS": "websecure", "LIVEROUTE_TLS": "default"})
		secure.post(at("db.example", "/app", ours.url)).refused(route.Conflict, "their-db")
		secure.post(at("strict.example", "/app", ours.url)).refused(route.Conflict, "other TLS options")
	})
}

func TestShadowedRouteIsChangedWithoutLeftovers(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, neighbours: true})
	e.theirs()
	ada, _ := e.tlsPod("ada", "ada")
	bob, _ := e.tlsPod("bob", "bob")
	for way, settings := range map[string]vars{"auto": nil, "traffic": byTraffic} {
		f, host := e.startFunction(settings), way+".example"
		site := ingress("site-"+way, host, "/", true)
		words := []string{"something else", site.name}
		if way == "traffic" { // which cannot name it
			words = words[:1]
		}
		e.moveIn(site)
		for _, backend := range []string{ada.ip, bob.ip} {
			f.post(obj{"protocol": "passthrough", "host": host, "target": backend + ":8443"}).refused(route.NotConfirmed, words...)
		}
		equal(e, way+": the sweep is complete", f.sweep().Complete, true)
		e.ok(e.strays())
		e.moveOut(site)
		e.wantCertificate(host, "bob")
	}
}

func TestBrokenHTTPSRouterStillTakesItsHost(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		ada, _ := e.tlsPod("ada", "ada")
		e.apply("{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: broken}, spec: {entryPoints: [websecure], tls: {}," +
			" routes: [{kind: Rule, match: 'Host(`db.example`)', middlewares: [{name: missing}], services: [{name: api@internal, kind: TraefikService}]}]}}")
		e.eventually(func() error {
			page, _ := stack.Fetch(e.Context(), "http://"+e.traefiks[0].API+"/api/http/routers?status=disabled", "")
			return is("whether the router is disabled", strings.Contains(page.Body, "broken"), true)
		})
		e.post(obj{"protocol": "passthrough", "host": "db.example", "target": ada.ip + ":8443"}).refused(route.NotConfirmed, "something else", "broken")
		page := must(stack.Fetch(e.Context(), "https://"+e.traefiks[0].WebSecure, "db.example"))(e)
		equal(e, "what a client meets", page.Status, http.StatusNotFound)
	})
}

func TestNeighbourThatLeavesDuringTheWait(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, vars: closed})
	e.theirs()
	users, ada := ingressRoute("all-users", "PathPrefix(`/user`)", 0), e.pod("ada")
	e.moveIn(users)
	adding := inBackground(func() response { return e.post(to("/user/ada", ada.url)) })
	e.awaitKinds(oneRoute)
	e.eventually(func() error {
		return is("shadowed", strings.Contains(e.get(idOf("", "/user/ada")).result().Status.Detail, "all-users"), true)
	})
	e.remove(ingressRoutes, users.name)
	adding().want(http.StatusCreated)
	e.wantServed("/user/ada", "ada")
}

func TestTrafficFindsANeighbourInDisguise(t *testing.T) {
	onBothLines(t, setup{replicas: 1, vars: byTraffic}, func(e *env) {
		e.theirs()
		certificate, key, err := stack.Certificate("*.example")
		e.ok(err)
		ours := e.podWithCertificate("ours", certificate, key)
		e.podWithCertificate("twin", certificate, key)
		e.service("twin", func(s *corev1.Service) { s.Spec.Ports[0].TargetPort = intstr.FromInt32(8443) })
		e.apply(`{apiVersion: traefik.io/v1alpha1, kind: IngressRouteTCP, metadata: {name: twin}, spec: {entryPoints: [websecure], tls: {passthrough: true},
  routes: [{match: 'HostSNI("twin.example")', priority: 9999, services: [{name: twin, port: 80}]}]}}`)
		e.eventually(func() error { return is("the backend", e.overTLS("twin.example"), "twin") })
		e.add(to("/docs", ours.url))
		e.moveIn(ingressRoute("equal", "PathPrefix(`/docs`)", 16))
		e.allStall(stall{obj{"protocol": "passthrough", "host": "twin.example", "target": ours.ip + ":8443"}, []string{"something else"}})

		// Each add has Traefik break the ties anew. A catch-all just below a route is no rival.
		for i := range 6 {
			e.add(to(fmt.Sprint("/reload-", i), ours.url))
			e.pending(idOf("", "/docs"))
		}
		e.moveIn(ingressRoute("catch-all", "PathPrefix(`/`)", 0))
		for i := range 6 {
			e.wantServed(e.add(to(fmt.Sprint("/above-", i), ours.url)).Status.URL, "ours")
		}
	})
}

func TestRouteLeftInAFormerNamespace(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		next := e.inNamespace()
		e.watch(next)
		old, target := e.pod("old"), next.pod("new")
		e.add(to("/app", old.url))
		moved := e.startFunction(vars{"LIVEROUTE_NAMESPACE": next.ns})
		moved.post(to("/app", target.url)).refused(route.Conflict, e.ns+"-lr-", "no longer uses")
		e.wantServed("/app", "old")
		contains(e, moved.diagnosis(), "warning left-behind", "lr-"+idOf("", "/app"))
		equal(e, "findings where nothing moved", e.diagnosis(), "")

		// Without the API the tie shows only once it is written. Each add has Traefik break it anew.
		blind := e.impatient(byTraffic, vars{"LIVEROUTE_NAMESPACE": next.ns})
		blind.stalls(to("/app", target.url), "has the route, but")
		for i := range 8 {
			e.add(to(fmt.Sprint("/reload-", i), old.url))
			blind.pending(idOf("", "/app"))
		}
	})
}

func TestWeightedRoutesDoNotChangeEachOther(t *testing.T) {
	t.Parallel()
	first := uniqueName("test")
	e := newEnv(t, traefik3, setup{replicas: 1, namespace: first})
	second := *e
	second.ns = first + "-foo"
	e.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, second.ns)
	e.grant(second.ns)
	e.watch(&second)
	for in, names := range map[*env][]string{e: {"foo-bar", "one", "two", "theirs"}, &second: {"bar", "three"}} {
		for _, name := range names {
			in.pod(name)
			in.service(name)
		}
	}
	split := func(path, namespace string, targets ...string) obj {
		return obj{"path": path, "namespace": namespace, "destinations": []obj{{"target": targets[0]}, {"target": targets[1]}}}
	}
	config := vars{"LIVEROUTE_CONFIG": e.file(fmt.Sprintf("tenants: {default: {namespaces: [%s, %s]}}", first, second.ns))}
	e.ok(e.cluster.Grant(t.Context(), e.ns, e.ns, "liveroute-claims"))
	e.awaitRight(e.ns, "create", "configmaps", true)
	for _, f := range []*function{e.startFunction(config), e.impatient(config, byTraffic, vars{"LIVEROUTE_TIMEOUT": "20s"})} {
		f.add(split("/app", first, "foo-bar", "one"))
		f.post(split("/other", second.ns, "bar", "three")).refused(route.Conflict, "Service bar")
		f.post(split("/grpc", first, "h2c://one", "h2c://two")).refused(route.Conflict, "Service one")
		f.post(split("/both", first, "h2c://two", "two")).refused(route.Conflict, "Service two")
		f.add(split("/same", first, "one", "two"))
		equal(t, "shares", e.shares(10), "map[foo-bar:5 one:5]")
	}

	e.moveIn(neighbour{"their-split", `{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: their-split}, spec: {entryPoints: [web],
  routes: [{kind: Rule, match: 'Host("theirs.example")', services: [{name: theirs, port: 80, scheme: h2c}, {name: theirs, port: http}]}]}}`})
	e.post(split("/mine", first, "theirs", "one")).refused(route.Conflict, "their-split")
}
