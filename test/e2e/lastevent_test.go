package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/stack"
)

// heard returns what a subscriber has of a route, if it drops each event whose id it has seen.
func (s *sink) heard(id string) (all []event.Event) {
	seen := map[string]bool{}
	for _, e := range s.Events(events.TypeReady, events.TypeLost, events.TypeDeleted) {
		if e.Subject() == id && !seen[e.ID()] {
			all, seen[e.ID()] = append(all, e), true
		}
	}
	return all
}

// wantHeard checks the types of a route's events, as in "ready lost", and returns the last one's status.
func (e *env) wantHeard(id, want string) (last route.Status) {
	e.Helper()
	var types []string
	for _, event := range e.sink.heard(id) {
		types, last = append(types, strings.TrimPrefix(event.Type(), "route.")), resultOf(e.T, event).Status
	}
	equal(e, "the events", strings.Join(types, " "), want)
	return last
}

// wantQuietSweep checks that a sweep is complete without a write or an event.
func (e *env) wantQuietSweep() {
	e.Helper()
	f, proxy := e.proxied(nil)
	told, report := len(e.sink.Events()), f.sweep()
	equal(e, fmt.Sprint("complete, writes and events of a sweep that warns ", report.Warnings),
		fmt.Sprint(report.Complete, countWrites(proxy.take()), len(e.sink.Events())-told), "true 0 0")
}

// withoutJournal leaves out the calls for Leases, which no proxy watches.
func withoutJournal(calls []*http.Request) []*http.Request {
	return slices.DeleteFunc(calls, func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/leases") })
}

func stamp() string { return time.Now().UTC().Format(time.RFC3339Nano) }

func TestRequestsOverHTTPTakeTheirPlaceInTheOrder(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	a, other := e.pod("a"), e.startFunction(nil)
	for name, door := range map[string]struct{ add, remove func(path string) response }{
		"rest": {func(path string) response { return e.post(to(path, a.url)) }, e.deletePath},
		"hub":  {func(path string) response { return e.chpAdd(path, a.url) }, func(path string) response { return e.chp(http.MethodDelete, path, nil) }},
	} {
		path, before := "/"+name, stamp()
		door.add(path).want(http.StatusCreated)
		between, versions := stamp(), e.versions()
		door.add(path).want(http.StatusOK, http.StatusCreated)
		equal(t, "the objects after a repeated add", e.versions(), versions)
		other.send(events.TypeDelete, obj{"path": path}, "Ce-Time", between).refused(route.Superseded)
		e.wantServed(path, "a")

		last := stamp()
		door.remove(path).want(http.StatusNoContent)
		e.sweep()
		for _, at := range []string{before, last} {
			other.send(events.TypeAdd, to(path, a.url), "Ce-Time", at).refused(route.Superseded)
		}
		equal(t, "objects", e.kinds(), "")
	}

	// A delete of what is not there yet counts too, and so does the time at which a broker got an event without one.
	before := stamp()
	e.deletePath("/never").want(http.StatusNoContent)
	other.send(events.TypeAdd, to("/never", a.url), "Ce-Knativearrivaltime", before).refused(route.Superseded)
	other.send(events.TypeAdd, to("/never", a.url), "Ce-Time", stamp()).event(events.TypeReady)

	old := time.Now().Add(-61 * time.Minute).Format(time.RFC3339)
	for _, eventType := range []string{events.TypeAdd, events.TypeDelete} {
		e.send(eventType, to("/old", a.url), "Ce-Time", old).refused(route.Invalid, "too old to be ordered")
	}
}

func TestAnOlderEventDoesNotReviveARouteThatDiedWithItsPod(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	a, b := e.pod("a"), e.pod("b")
	older := stamp()
	e.send(events.TypeAdd, to("/x", b.url), "Ce-Time", stamp()).event(events.TypeReady)
	e.deletePod("b")
	e.awaitKinds("")
	e.send(events.TypeAdd, to("/x", a.url), "Ce-Time", older).refused(route.Superseded)
}

func TestTheLastEventIsTrueAfterACrashAtAnyWrite(t *testing.T) {
	for name, op := range map[string]func(f *function, target string) response{
		"add":    func(f *function, target string) response { return f.post(to("/new", target)) },
		"change": func(f *function, target string) response { return f.post(to("/x", target)) },
		"delete": func(f *function, _ string) response { return f.deletePath("/x") },
	} {
		t.Run(name, func(t *testing.T) {
			e := onTraefik3(t, setup{replicas: 1})
			a, b := e.pod("a"), e.pod("b")
			e.crashAtEveryWrite(func() {
				e.deletePath("/new").want(http.StatusNoContent)
				e.add(to("/x", a.url))
			}, func(doomed *function) response { return op(doomed, b.url) }, func(where string, _ response) {
				equal(t, where+": complete", e.sweep().Complete, true)
				for _, path := range []string{"/x", "/new"} {
					want, heard := events.TypeDeleted, e.sink.heard(idOf("", path))
					last := heard[len(heard)-1]
					if now := e.list("path=" + path); len(now) > 0 {
						want = events.TypeReady
						equal(t, where+": the revision", resultOf(t, last).Status.Revision, now[0].Status.Revision)
					}
					equal(t, where+": the last event of "+path, last.Type(), want)
				}
			})
			e.sweep()
			e.wantQuietSweep()
		})
	}
}

func TestAMissedEventIsMadeUpForWhateverFollowsIt(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	a, impatient := e.pod("a"), e.impatient()
	e.service("empty")
	deleted, collected := e.add(to("/deleted", a.url)).ID, e.add(obj{"path": "/collected", "target": e.pod("b").url, "data": "mine"}).ID

	restore := e.sink.fail(http.StatusBadGateway)
	e.deletePath("/deleted").refused(route.Unavailable, "sink")
	e.post(to("/changed", a.url)).refused(route.Unavailable, "sink")
	restore()
	impatient.allStall(stall{to("/deleted", "svc/empty:80"), nil}, stall{to("/changed", "svc/empty:80"), nil}, stall{to("/never-ready", "svc/empty:80"), nil})
	e.deletePod("b") // with no source of events
	e.eventually(func() error { return is("routes", len(e.list()), 3) })

	e.sweep()
	contains(t, e.wantHeard(deleted, "ready lost").Detail, "no ready endpoints")
	e.wantHeard(idOf("", "/changed"), "ready")
	e.wantServed("/changed", "a")
	e.wantHeard(idOf("", "/never-ready"), "")
	equal(t, "the reason", e.wantHeard(collected, "ready deleted").Reason, route.OwnerDeleted)
	last := resultOf(t, e.sink.heard(collected)[1])
	equal(t, "the route that was collected", last.Path+string(last.Data), `/collected"mine"`)
}

func TestLossAndRecovery(t *testing.T) {
	inEachWay(t, setup{replicas: 1, neighbours: true}, func(e *env) {
		e.theirs()
		probed := e.pod("probed")
		e.pod("unready")
		e.service("unready")
		healthy := e.add(at("a.example", "/healthy", "svc/theirs:80")).ID
		routes := map[string]string{ // by the words of their loss
			"the backend is not up": e.add(obj{"path": "/probed", "target": probed.url, "probe": obj{}}).ID,
			"no ready endpoints":    e.add(to("/unready", "svc/unready:80")).ID,
			"has the route, but":    e.add(at("a.example", "/shadowed", e.pod("a").url)).ID,
		}
		e.wantQuietSweep()

		rival := ingressRoute("rival", "Host(`a.example`) && PathPrefix(`/shadowed`)", 1_000_000)
		e.moveIn(rival)
		_ = probed.server.Close()
		e.setPodReady("unready", false)
		e.eventually(func() error { return is("served", e.serves("/unready", "unready") == nil, false) })
		began := time.Now().Add(-time.Second)
		e.sweepUntilComplete()
		for words, id := range routes {
			status := e.wantHeard(id, "ready lost")
			contains(e, status.Detail, words)
			equal(e, "since when it is lost", status.LostAt.After(began) && status.LostAt.Equal(e.get(id).result().Status.LostAt), true)
		}
		e.wantQuietSweep()
		owners := must(e.cluster.Kubectl(e.Context(), "", "describe", "-n", e.ns, "pod/probed", "pod/a"))(e)
		contains(e, owners, "RouteLost", `"/probed" is lost since`, `"a.example/shadowed" is lost since`)
		equal(e, "Kubernetes Events", strings.Count(e.warnings(), "RouteLost"), len(routes))
		e.says(0, "list", "LOST", "/probed: pending, and lost since "+time.Now().UTC().Format("2006-"))
		e.says(1, "doctor", "/unready: lost since")

		e.moveOut(rival)
		e.backend("probed", probed.ip, backendPort)
		e.setPodReady("unready", true)
		e.eventually(func() error { return e.serves("/unready", "unready") })
		e.sweepUntilComplete()
		for _, id := range routes {
			equal(e, "lost", e.wantHeard(id, "ready lost ready").LostAt.IsZero(), true)
		}
		e.wantHeard(healthy, "ready")
		e.wantQuietSweep()
	})
}

func TestAReplicaThatCannotBeAskedIsNoReasonForAnEvent(t *testing.T) {
	inEachWay(t, setup{}, func(e *env) {
		b := e.pod("b")
		ready, lost := e.add(obj{"path": "/ready", "target": e.pod("a").url, "probe": obj{}}).ID, e.add(obj{"path": "/lost", "target": b.url, "probe": obj{}}).ID
		_ = b.server.Close()
		e.sweepUntilComplete()
		e.backend("b", b.ip, backendPort)
		e.traefiks[1].Kill()
		report := e.sweep()
		equal(e, "complete", report.Complete, false)
		contains(e, fmt.Sprint(report.Warnings), "cannot be reached")
		e.traefiks[0].Kill()
		e.sweep()
		e.wantHeard(ready, "ready")
		e.wantHeard(lost, "ready lost")
	})
}

func TestWhoAndWhy(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	e.allowTokenReview()
	f := e.startFunction(vars{"LIVEROUTE_SERVICE_ACCOUNTS": e.ns + "/ada", "LIVEROUTE_SWEEP_TOKEN": sweepToken})
	ada, name, a := f.as(e.accountToken("ada", "liveroute")), "system:serviceaccount:"+e.ns+":ada", e.pod("a")
	began := time.Now().Add(-time.Second)
	added := ada.add(to("/a", a.url))
	change := added.Status.Change
	equal(t, "who and when", fmt.Sprint(change.ChangedBy, change.ChangedAt.After(began), strings.HasPrefix(change.Credential, "JTI=")), name+"true true")
	equal(t, "after another's repeat", f.add(to("/a", a.url)).Status.Change, change)
	equal(t, "in the event", e.wantHeard(added.ID, "ready").Change, change)
	equal(t, "in a listing", f.list()[0].Status.Change, change)
	e.awaitLog(f.process, fmt.Sprintf(`"caller":%q,"credential":%q`, name, change.Credential))

	changed := resultOf(t, f.send(events.TypeAdd, obj{"path": "/a", "target": a.url, "data": 1}, "Ce-Source", "/says/root").event(events.TypeReady)).Status
	equal(t, "an event's caller", changed.ChangedBy+" "+changed.ClaimedSource, "event-token:default /says/root")
	f.deletePath("/a").want(http.StatusNoContent)
	end := func(id string) string {
		heard := e.sink.heard(id)
		status := resultOf(t, heard[len(heard)-1]).Status
		return strings.TrimSpace(fmt.Sprint(status.Reason, " ", status.ChangedBy))
	}
	equal(t, "a delete", end(added.ID), "Requested token:default")

	e.service("anchor")
	want := map[string]string{
		f.add(to("/finished", e.pod("finished").url)).ID:                           "PodFinished sweep-token",
		f.add(to("/owned", e.pod("owner").url)).ID:                                 "OwnerDeleted",
		f.add(ownedBy(to("/outlived", e.pod("gone").url), "Service", "anchor")).ID: "BackendGone sweep-token",
		f.add(to("/by-hand", a.url)).ID:                                            "ObjectDeleted",
	}
	told := f.add(to("/told", a.url)).ID
	record := e.object(ingressRoutes, "lr-"+told).Object
	e.finishPod("finished")
	e.deletePod("owner")
	e.deletePod("gone")
	for _, id := range []string{idOf("", "/by-hand"), told} {
		e.remove(ingressRoutes, "lr-"+id)
	}
	f.apiServerEvent("resource", "delete", record).want(http.StatusNoContent)
	want[told] = "ObjectDeleted"
	e.eventually(func() error { return is("routes", len(f.list()), 2) })
	equal(t, "complete", f.as(sweepToken).sweep().Complete, true)
	for id, reason := range want {
		e.wantHeard(id, "ready deleted")
		equal(t, "the end", end(id), reason)
	}
}

func TestARouteInANamespaceThatIsTakenOut(t *testing.T) {
	for _, keepsRights := range []bool{true, false} {
		t.Run(fmt.Sprint("rights kept ", keepsRights), func(t *testing.T) {
			e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
			old := e.inNamespace()
			e.watch(old)
			before := e.startFunction(vars{"LIVEROUTE_CONFIG": e.file(fmt.Sprintf("tenants: {default: {namespaces: [%s, %s]}}", e.ns, old.ns))})
			id := before.add(obj{"path": "/x", "namespace": old.ns, "target": old.pod("a").url}).ID
			if !keepsRights {
				e.ok(e.cluster.Client.RbacV1().RoleBindings(old.ns).DeleteCollection(e.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
				e.awaitRight(old.ns, "list", "ingressroutes.traefik.io", false)
			}
			for range 2 {
				contains(t, fmt.Sprint(e.sweep().Warnings), "lr-"+id, "namespace "+old.ns+" is no longer the tenant's")
				e.deletePath("/x").refused(route.Conflict, "goes on serving")
			}
			e.wantServed("/x", "a")
			e.wantHeard(id, "ready")

			old.remove(ingressRoutes, "lr-"+id)
			e.eventually(func() error { return e.serves("/x", "") })
			equal(t, "warnings", fmt.Sprint(e.sweep().Warnings), "[]")
			e.wantHeard(id, "ready deleted")
		})
	}
}

func TestSweepSaysThatItLacksItsJournal(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	e.remove(roleBindings, "liveroute-notes-"+e.ns)
	e.awaitRight(e.ns, "list", "leases.coordination.k8s.io", false)
	id := e.add(to("/a", e.pod("a").url)).ID
	report := e.sweep()
	equal(t, "complete", report.Complete, false)
	contains(t, fmt.Sprint(report.Warnings), "liveroute-notes")
	e.deleteID(id).want(http.StatusNoContent)
	e.wantHeard(id, "ready deleted")
}

// scrape returns the lines of liveroute's own gauges and counters that begin with one of some names.
func (f *function) scrape(names ...string) string {
	page := must(stack.Fetch(f.t.Context(), f.url+"/metrics", ""))(f.t)
	return strings.Join(slices.DeleteFunc(strings.Split(page.Body, "\n"), func(line string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(line, "liveroute_"+name) })
	}), "\n")
}

func TestAHubsRouteThatIsNotServedLeavesATrace(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	e.theirs()
	e.moveIn(ingressRoute("rival", "PathPrefix(`/user/ada`)", 1000))
	e.chpAdd("/user/ada", e.pod("ada").url).want(http.StatusCreated)
	e.chpAdd("/services/late", "http://late:80").want(http.StatusCreated)
	contains(t, e.warnings(), `RoutePending JupyterHub's route "/user/ada"`, "something else takes", `RoutePending JupyterHub's route "/services/late"`)
	contains(t, e.scrape("failed_adds"), `{reason="Pending",tenant="default"} 2`)
	restore := e.sink.fail(http.StatusBadGateway)
	e.chpAdd("/user/bob", e.pod("bob").url).want(http.StatusCreated)
	restore()
	contains(t, e.startFunction(nil).scrape("routes", "events_owed"), `{state="pending",tenant="default"} 2`, `{state="ready",tenant="default"} 1`, `owed{tenant="default"} 1`)
}

func TestBackendsThatHangAreAllFoundLost(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	var hang atomic.Bool
	b := e.pod("slow")
	_ = b.server.Close()
	e.serve(b.server.Address, func(_ http.ResponseWriter, r *http.Request) {
		if hang.Load() {
			<-r.Context().Done()
		}
	})
	var ids []string
	for i := range 9 { // one more than are asked at once
		ids = append(ids, e.add(obj{"path": fmt.Sprint("/", i), "target": b.url, "probe": obj{}}).ID)
	}
	hang.Store(true)
	e.says(0, "sweep")
	for _, id := range ids {
		e.wantHeard(id, "ready lost")
	}
}

func TestARouteThatIsOnlyConfirmedHasATrueLastEventToo(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles, vars: daskSetup.vars})
	e.theirs()
	d := e.newDask()
	d.run(true)
	e.sweepUntilComplete()
	id := d.told(events.TypeReady)["dashboard"].ID
	e.moveIn(ingressRoute("rival", "PathPrefix(`/`)", 1_000_000))
	e.sweepUntilComplete()
	e.sweepUntilComplete()
	contains(t, e.wantHeard(id, "ready lost").Detail, "rival")
	contains(t, e.warnings(), "RouteLost")
	e.moveOut(ingressRoute("rival", "PathPrefix(`/`)", 1_000_000))
	e.sweepUntilComplete()
	e.wantHeard(id, "ready lost ready")
	e.remove(daskClusters, d.name) // and no source tells of that
	e.sweepUntilComplete()
	equal(t, "the reason", e.wantHeard(id, "ready lost ready deleted").Reason, route.ClusterStopped)
	e.wantQuietSweep()
}
