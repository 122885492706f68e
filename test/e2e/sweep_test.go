package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/sandbox"
)

type sweepReport struct {
	Complete                          bool
	Checked, Orphans, Markers, Claims int
	Repaired, Removed, Warnings       []string
}

func (f *function) sweep() (report sweepReport) {
	f.t.Helper()
	f.call(http.MethodPost, "/v1/sweep", nil).want(http.StatusOK).decode(&report)
	return report
}

func sorted(ids ...string) string { return fmt.Sprint(slices.Sorted(slices.Values(ids))) }

// child returns the name of a route's one child of a kind.
func (e *env) child(kind schema.GroupVersionResource, id string) string {
	for _, object := range e.objects(kind) {
		if object.GetLabels()["liveroute.dev/id"] == id {
			return object.GetName()
		}
	}
	e.Fatalf("route %s has no %s", id, kind.Resource)
	return ""
}

// editRecord changes what a record's annotation holds.
func (e *env) editRecord(id string, edit func(obj)) {
	var record obj
	e.ok(json.Unmarshal([]byte(e.object(ingressRoutes, "lr-"+id).GetAnnotations()["liveroute.dev/record"]), &record))
	edit(record)
	e.patch(ingressRoutes, "lr-"+id, obj{"metadata": obj{"annotations": obj{"liveroute.dev/record": string(encode(record))}}})
}

func TestSweepRepairsDrift(t *testing.T) {
	onBothLines(t, setup{vars: vars{"LIVEROUTE_TARGET_CIDRS": sandbox.PodRange}}, func(e *env) {
		a, outside, thief := e.pod("a"), e.backend("a", sandbox.NewIP(), backendPort), e.pod("thief")
		ids := map[string]string{}
		for _, path := range []string{"/healthy", "/no-service", "/edited-rule", "/disowned"} {
			ids[path] = e.add(to(path, a.url)).ID
		}
		for _, path := range []string{"/no-slice", "/edited-slice"} {
			ids[path] = e.add(to(path, outside.url)).ID
		}
		e.remove(services, e.child(services, ids["/no-service"]))
		e.remove(endpointSlices, e.child(endpointSlices, ids["/no-slice"]))
		e.patch(endpointSlices, e.child(endpointSlices, ids["/edited-slice"]), obj{"endpoints": []obj{{"addresses": []string{thief.ip}}}})
		e.patch(ingressRoutes, "lr-"+ids["/edited-rule"], obj{"spec": obj{"entryPoints": []string{"websecure"}}})
		e.patch(ingressRoutes, "lr-"+ids["/disowned"], obj{"metadata": obj{"ownerReferences": nil}})
		healthy := e.object(ingressRoutes, "lr-"+ids["/healthy"]).GetResourceVersion()

		report := e.sweep()
		equal(e, "repaired", sorted(report.Repaired...), sorted(ids["/no-service"], ids["/no-slice"], ids["/edited-slice"], ids["/edited-rule"], ids["/disowned"]))
		equal(e, "checked", fmt.Sprint(report.Checked, report.Complete, report.Warnings), "6 true []")
		for path := range ids {
			e.wantServed(path, "a")
		}
		equal(e, "owner", e.ownerOf(ids["/disowned"]), "[Pod/a]")
		equal(e, "the healthy route's version", e.object(ingressRoutes, "lr-"+ids["/healthy"]).GetResourceVersion(), healthy)
		equal(e, "objects", len(e.objects()), 3*len(ids)+2)

		f, proxy := e.proxied(nil)
		f.sweep()
		for _, call := range proxy.take() {
			if isWrite(call) || strings.Contains(call.URL.Path, "/lr-") {
				e.Errorf("a sweep of healthy routes made the call %s %s", call.Method, call.URL)
			}
		}
	})
}

func TestSweepRemovesWhatIsDead(t *testing.T) {
	e := onTraefik3(t, setup{})
	alive, finished, page, anchored := e.pod("alive"), e.pod("finished"), e.pod("page"), e.pod("anchored")
	e.service("anchor")
	dead := []string{e.add(to("/finished", finished.url)).ID, e.add(ownedBy(to("/anchored", anchored.url), "Service", "anchor")).ID}
	partly := e.add(obj{"path": "/partly", "destinations": []obj{{"target": finished.url}, {"target": alive.url}}, "errorPage": obj{"target": page.url}}).ID
	e.finishPod("finished")
	e.deletePod("anchored")
	e.finishPod("page")

	fresh := e.send(events.TypeDelete, obj{"path": "/fresh"}).event(events.TypeDeleted).Subject()
	expired := e.send(events.TypeDelete, obj{"path": "/expired"}).event(events.TypeDeleted).Subject()
	e.editRecord(expired, func(record obj) { record["deleted"].(obj)["expires"] = time.Now().Add(-time.Second) })
	e.apply(`{apiVersion: v1, kind: Service, spec: {clusterIP: None}, metadata: {name: lr-%s-stray,
  labels: {app.kubernetes.io/managed-by: liveroute, liveroute.dev/id: %[1]s}}}`, partly)
	announced := len(e.sink.Events(events.TypeDeleted))

	report := e.sweep()
	equal(t, "removed", sorted(report.Removed...), sorted(dead...))
	equal(t, "the rest", fmt.Sprint(report.Repaired, report.Markers, report.Orphans, report.Warnings), fmt.Sprint([]string{partly}, 1, 1, []string{}))
	equal(t, "route.deleted events", len(e.sink.Events(events.TypeDeleted)), announced+len(dead))
	e.wantServed("/finished", "")
	e.wantServed("/partly", "alive")
	e.wantServed("/partly", "alive")
	equal(t, "what is left of the route", string(encode(e.list()[0].Destinations)), `[{"target":"`+alive.url+`"}]`)
	equal(t, "objects", e.kinds(), "IngressRoute "+oneRoute)
	e.object(ingressRoutes, "lr-"+fresh)
}

func TestSweepIsBoundedInTime(t *testing.T) {
	e := onTraefik3(t, setup{})
	a := e.pod("a")
	for i := range 20 {
		e.remove(services, e.child(services, e.add(to(fmt.Sprint("/", i), a.url)).ID))
	}
	thaw := e.freeze(e.traefiks[1])
	report := e.impatient().sweep()
	equal(t, "complete", report.Complete, false)
	equal(t, "repaired", len(report.Repaired), 0)
	thaw()
	equal(t, "complete", e.sweep().Complete, true)
	for i := range 20 {
		e.wantServed(fmt.Sprint("/", i), "a")
	}
}

func TestSweepBesideLiveRequests(t *testing.T) {
	e := onTraefik3(t, setup{})
	backends, sweeper := []backend{e.pod("a"), e.pod("b")}, e.startFunction(nil)
	var done atomic.Bool
	sweeps := inBackground(func() (last response) {
		for i := 0; i < 1000 && !done.Load(); i++ {
			last = sweeper.call(http.MethodPost, "/v1/sweep", nil)
		}
		return last
	})
	inFlight(3, 3, func(worker int) {
		path := fmt.Sprint("/", worker)
		for i := range 12 {
			if i%3 == 2 {
				r := e.deletePath(path)
				equal(t, string(r.body), r.status, http.StatusNoContent)
				e.wantServed(path, "")
			} else {
				r := e.post(to(path, backends[i%3].url))
				equal(t, string(r.body), r.status/100, 2)
				e.wantServed(path, backends[i%3].name)
			}
		}
	})
	done.Store(true)
	sweeps().want(http.StatusOK)
	e.awaitKinds("")

	// A sweep that found a route dead must not remove its successor.
	slow, proxy := e.proxied(nil)
	e.add(to("/x", backends[0].url))
	e.finishPod("a")
	reached, release := proxy.hold(isWrite)
	sweep := inBackground(func() response { return slow.call(http.MethodPost, "/v1/sweep", nil) })
	<-reached
	e.add(to("/x", backends[1].url))
	release()
	contains(t, string(sweep().want(http.StatusOK).body), `"removed":[]`)
	e.wantServed("/x", "b")
}

func TestSweepRewritesRulesAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	e := newEnv(t, traefik2, setup{replicas: 1})
	id := e.add(to("/a+b", e.pod("a").url)).ID
	e.line = traefik3
	e.traefiks = e.startTraefiks(1)
	e.publishReplicas(e.traefiks...)
	equal(t, "state", e.get(id).result().Status.State, route.Pending)
	equal(t, "repaired", sorted(e.sweep().Repaired...), sorted(id))
	e.wantServed("/a%2Bb", "a")
}

// apiServerEvent sends what an ApiServerSource would, in its mode "resource" or "ref".
func (f *function) apiServerEvent(mode, verb string, object obj) response {
	if meta := object["metadata"].(obj); mode == "ref" {
		object = obj{"apiVersion": object["apiVersion"], "kind": object["kind"], "name": meta["name"], "namespace": meta["namespace"]}
	}
	r := f.send(events.TypeAPIServer+mode+"."+verb, object, "Prefer", "reply")
	if r.status == http.StatusNoContent && len(r.body) > 0 {
		f.t.Errorf("a 204 has the body %s", r.body)
	}
	return r
}

func TestCollectedRouteIsAnnounced(t *testing.T) {
	e := onTraefik3(t, setup{})
	ready := e.add(obj{"path": "/a", "target": e.pod("a").url, "data": "mine"})
	record := e.object(ingressRoutes, "lr-"+ready.ID).Object
	deleted := func() int { return len(e.sink.Events(events.TypeDeleted)) }
	for _, verb := range []string{"add", "update", "delete"} {
		e.apiServerEvent("resource", verb, record).want(http.StatusNoContent)
	}
	equal(t, "events about a route that stands", deleted(), 0)

	e.deletePod("a")
	e.awaitKinds("")
	for _, mode := range []string{"resource", "resource", "ref"} {
		e.apiServerEvent(mode, "delete", record).want(http.StatusNoContent)
		e.wantServed("/a", "")
	}
	all := e.sink.Events(events.TypeDeleted)
	equal(t, "events", len(all), 3)
	equal(t, "data", string(resultOf(t, all[0]).Data), `"mine"`)
	equal(t, "a repeat's id", all[1].ID(), all[0].ID())
	equal(t, "subject", all[2].Subject(), ready.ID)

	// What the function deletes itself ends as a marker, and is not announced twice.
	e.send(events.TypeDelete, obj{"path": "/a"}, "Prefer", "reply")
	e.apiServerEvent("resource", "delete", e.object(ingressRoutes, "lr-"+ready.ID).Object).want(http.StatusNoContent)
	equal(t, "events", deleted(), 3)
	e.send(events.TypeAPIServer+"resource.add", "[]").want(http.StatusBadRequest)
}
