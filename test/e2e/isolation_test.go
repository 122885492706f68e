package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
)

// One replica's, namespace's or tenant's fault costs only itself.

func TestOneSweepUnroutesAllDespiteADeadReplica(t *testing.T) {
	const routes = 120
	e := onTraefik3(t, setup{})
	finished, alive := e.pod("finished"), e.pod("alive")
	inFlight(routes, 10, func(i int) {
		equal(t, "status", e.post(to(fmt.Sprint("/", i), finished.url)).status, http.StatusCreated)
	})
	// A probe gives each revision a Middleware of its own, so this one's repair would be staged.
	e.add(obj{"path": "/partly", "destinations": []obj{{"target": finished.url}, {"target": alive.url}}, "probe": obj{}})
	e.finishPod("finished")
	e.traefiks[1].Kill()

	report := e.sweep()
	equal(t, "complete", report.Complete, false)
	contains(t, fmt.Sprint(report.Warnings), podName(e.traefiks[1]))
	equal(t, "routes", e.paths(), "/partly")
	equal(t, "what is left of the route", string(encode(e.list()[0].Destinations)), `[{"target":"`+alive.url+`"}]`)
	equal(t, "route.deleted events that no replica could confirm", len(e.sink.Events(events.TypeDeleted)), 0)

	e.traefiks = e.traefiks[:1]
	e.publishReplicas(e.traefiks...)
	e.sweepUntilComplete()
	equal(t, "routes announced", len(distinctIDs(e.sink.Events(events.TypeDeleted))), routes)
	e.wantServed("/0", "")
	e.wantServed("/partly", "alive")
	equal(t, "objects", e.kinds(), oneRoute+" Middleware")
}

// sweepUntilComplete is for work that a busy machine may not get through in one sweep.
func (e *env) sweepUntilComplete() {
	e.Helper()
	e.eventually(func() error {
		report := e.sweep()
		return is(fmt.Sprint("complete, with ", report.Warnings), report.Complete, true)
	})
}

func TestSweepIsStalledByNoTenant(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	a, b := e.twoTeams("targetDomains: [db.example]", "")
	operator, proxy := e.proxied(vars{"LIVEROUTE_TIMEOUT": "12s"})
	operator = operator.as("broom")
	sweepsTheOther := func() sweepReport {
		t.Helper()
		pod := b.pod(uniqueName("pod"))
		id := b.add(at("b.example", "/", pod.url)).ID
		b.finishPod(pod.name)
		report := operator.sweep()
		equal(t, "complete and removed", fmt.Sprint(report.Complete, report.Removed), fmt.Sprint(false, []string{id}))
		e.wantServed("b.example/", "")
		return report
	}

	// This Traefik takes no ExternalName Service, so these changes never go live.
	old, impatient := a.pod("old"), e.impatient(vars{"LIVEROUTE_TIMEOUT": "10s"}).as(a.token)
	inFlight(60, 10, func(i int) {
		equal(t, "status", a.post(at("a.example", fmt.Sprint("/", i), old.url)).status, http.StatusCreated)
	})
	inFlight(60, 60, func(i int) {
		equal(t, "status", impatient.post(at("a.example", fmt.Sprint("/", i), "db.example")).status, http.StatusServiceUnavailable)
	})
	contains(t, fmt.Sprint(sweepsTheOther().Warnings), "namespace "+a.ns, `"a.example/59"`)
	e.wantServed("a.example/59", "old")

	proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if strings.Contains(r.URL.Path, "/namespaces/"+a.ns+"/") {
			<-r.Context().Done()
		} else {
			forward.ServeHTTP(w, r)
		}
	})
	contains(t, fmt.Sprint(sweepsTheOther().Warnings), "namespace "+a.ns+": the time ran out")
	operator.as(b.token).add(at("new.example", "/", b.pod("new").url))
	operator.as(b.token).post(at("a.example", "/x", b.pod("thief").url)).refused(route.Conflict)

	a.revoke()
	proxy.set(nil)
	for _, dir := range cronJobDirs {
		printed, err := operator.runCronJob(dir)
		equal(t, "the Job fails", err != nil, true)
		contains(t, printed, "namespace "+a.ns, "forbidden")
	}
}

var roleBindings = schema.GroupVersionResource{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "rolebindings"}

// revoke takes the function's rights in a tenant's namespace away.
func (t team) revoke() {
	home := *t.env
	home.ns = t.home
	t.remove(roleBindings, "liveroute-routes-"+t.home)
	home.awaitRight(t.ns, "list", "ingressroutes.traefik.io", false)
}

func TestTenantLosesItsNamespace(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	a, b := e.twoTeams("", "")
	mine, theirs := a.pod("alpha"), b.pod("beta")
	for _, host := range []string{"kept.example", "given-up.example", "swept.example"} {
		a.add(at(host, "/", mine.url))
	}
	a.revoke()
	b.deleteID(b.add(at("new.example", "/", theirs.url)).ID).want(http.StatusNoContent)

	// Its routes serve on, so it keeps their hosts until it says otherwise.
	b.post(at("kept.example", "/x", theirs.url)).refused(route.Conflict)
	equal(t, "claims freed", a.as("broom").sweep().Claims, 0)
	a.call(http.MethodDelete, "/v1/claims/given-up.example", nil).want(http.StatusNoContent)
	b.add(at("given-up.example", "/x", theirs.url))

	// A deleted namespace looks the same to the function, but takes its routes along.
	a.deletePod("alpha")
	for _, host := range []string{"kept.example", "given-up.example", "swept.example"} {
		e.eventually(func() error { return e.serves(host+"/", "") })
	}
	b.add(at("kept.example", "/x", theirs.url))
	equal(t, "claims freed", a.as("broom").sweep().Claims, 1)
}

func TestHeldClaimCostsNoWrite(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	a, _ := e.twoTeams("host: hub.example", "")
	f, proxy := e.proxied(nil)
	f, pod := f.as(a.token), a.pod("a")
	claimWrites := func() (n int) {
		for _, call := range proxy.take() {
			if writes("configmaps")(call) {
				n++
			}
		}
		return n
	}
	addAll := func(prefix string) {
		inFlight(30, 30, func(i int) {
			r := f.post(to(fmt.Sprint(prefix, i), pod.url))
			equal(t, string(r.body), r.status, http.StatusCreated)
		})
	}
	addAll("/first/")
	if n := claimWrites(); n == 0 || n > 30+1 {
		t.Errorf("%d writes to take one claim, want at most one try for each add, and the ticket's return", n)
	}
	addAll("/next/")
	f.chpAdd("/user/ada", pod.url).want(http.StatusCreated)
	f.chp(http.MethodDelete, "/user/ada", nil).want(http.StatusNoContent)
	equal(t, "writes to a held claim", claimWrites(), 0)
}

// A writer that dies between its record and its second look at the claim leaves a route on another's host.
func TestSweepRemovesARouteOnAnothersHost(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	a, b := e.twoTeams("", "")
	mine := a.pod("alpha")
	doomed, proxy := e.proxied(nil)
	last := a.add(at("x.example", "/last", mine.url)).ID
	reached, release := proxy.hold(writes("ingressroutes"))
	adding := inBackground(func() response { return doomed.as(a.token).post(at("x.example", "/late", mine.url)) })
	<-reached
	a.deleteID(last).want(http.StatusNoContent)
	b.add(at("x.example", "/", b.pod("beta").url))
	proxy.set(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
	release()
	adding().refused(route.Unavailable)
	equal(t, "what the writer left", a.kinds(), "IngressRoute")

	a.post(at("x.example", "/late", mine.url)).refused(route.Conflict)
	equal(t, "routes removed", len(a.sweep().Removed), 1)
	equal(t, "objects", a.kinds(), "")
	e.wantServed("x.example/late", "beta")
}

func TestALostClaimCostsNoRoute(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	a, b := e.twoTeams("", "")
	open := func() { a.call(http.MethodPut, "/v1/claims/x.example", obj{"depth": 1}).want(http.StatusOK) }
	open()
	a.add(at("x.example", "/", a.pod("alpha").url))
	guest := b.add(at("x.example", "/b", b.pod("beta").url)).ID
	written := b.object(ingressRoutes, "lr-"+guest).GetCreationTimestamp()
	e.eventually(func() error { return is("a later second", time.Since(written.Time) > time.Second, true) })
	e.remove(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}, e.claims()[0].Name)

	for range 2 {
		report := a.as("broom").sweep()
		equal(t, "routes removed", len(report.Removed), 0)
		contains(t, fmt.Sprint(report.Warnings), guest, "another tenant")
	}
	e.wantServed("x.example/b", "beta")
	open()
	equal(t, "warnings once the host is open again", len(a.as("broom").sweep().Warnings), 0)
}

// A writer that dies between its record and its look at the other namespaces leaves a second copy.
func TestSweepRemovesASecondCopy(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	second := e.inNamespace()
	e.watch(second)
	e.setup.vars = vars{"LIVEROUTE_CONFIG": e.file(fmt.Sprintf("tenants: {default: {namespaces: [%s, %s]}}", e.ns, second.ns))}
	f, here, there := e.startFunction(nil), e.pod("here"), second.pod("there")
	f.add(to("/first", here.url))
	f.add(obj{"path": "/second", "target": there.url, "namespace": second.ns})

	doomed, proxy := e.proxied(nil)
	reached, release := proxy.hold(writes("ingressroutes"))
	adding := inBackground(func() response { return doomed.post(obj{"path": "/x", "target": there.url, "namespace": second.ns}) })
	<-reached
	f.add(to("/x", here.url))
	proxy.set(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
	release()
	adding().refused(route.Unavailable)
	equal(t, "records in the second namespace", len(second.objects(ingressRoutes)), 2)

	contains(t, fmt.Sprint(f.sweep().Warnings), "in another namespace too")
	equal(t, "objects in the second namespace", second.kinds(), oneRoute)
	e.wantFacts(events.TypeReady, 3)
	e.wantServed("/x", "here")
}

func TestAServiceWithoutEndpointsFailsNoSweep(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: annotateRoles})
	e.driverService("a", `{liveroute.dev/ports: upload}`)
	url := func() string { return e.object(services, "a").GetAnnotations()["liveroute.dev/url-upload"] }
	report := e.sweep()
	equal(t, "the sweep, its events and the URL", fmt.Sprint(report.Complete, report.Warnings, len(e.sink.Events()), url() != ""), "true [] 0 false")

	e.pod("a")
	e.eventually(func() error {
		e.sweep()
		return is("url", url(), "/svc/"+e.ns+"/a/upload/")
	})
	e.wantFacts(events.TypeReady, 1)
}

func TestClaimsWithoutTheirRole(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	for _, call := range [][2]string{{"GET", ""}, {"GET", "/a.example"}, {"PUT", "/a.example"}, {"DELETE", "/a.example"}} {
		e.call(call[0], "/v1/claims"+call[1], nil).refused(route.Forbidden, "LIVEROUTE_CONFIG", "liveroute-claims")
	}
}
