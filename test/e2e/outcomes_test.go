package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
)

// No outcome is lost, and none is told under two ids.

// distinctIDs returns the data of events by their id, each distinct text once.
func distinctIDs(all []event.Event) map[string]map[string]bool {
	byID := map[string]map[string]bool{}
	for _, e := range all {
		if byID[e.ID()] == nil {
			byID[e.ID()] = map[string]bool{}
		}
		byID[e.ID()][string(e.Data())] = true
	}
	return byID
}

// wantFacts checks the number of ids among the events of a type, and that each id has one text.
func (e *env) wantFacts(eventType string, want int) {
	e.Helper()
	facts := distinctIDs(e.sink.Events(eventType))
	if len(facts) != want {
		e.Errorf("got %d ids of %s, want %d: %v", len(facts), eventType, want, facts)
	}
	for id, texts := range facts {
		if len(texts) > 1 {
			e.Errorf("the event %s was told in several ways: %v", id, texts)
		}
	}
}

func TestNoOutcomeIsLostWhileTheSinkIsDown(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles, vars: daskSetup.vars})
	a := e.pod("a")
	e.driverService("a", `{liveroute.dev/ports: "upload,spark-ui"}`)
	e.serviceEvent("a")
	broken := e.add(to("/broken", a.url)).ID
	e.chpAdd("/user/old", a.url).want(http.StatusCreated)
	const before = 4

	restore := e.sink.fail(http.StatusBadGateway)
	e.newDask().run(false)
	e.patch(services, e.child(services, broken), obj{"spec": obj{"selector": obj{"app": "nobody"}}})
	e.chpAdd("/user/new", a.url).want(http.StatusCreated)
	e.chp(http.MethodDelete, "/user/old", nil).want(http.StatusNoContent)
	report := e.sweep()
	equal(t, "complete", report.Complete, false)
	contains(t, fmt.Sprint(report.Warnings), "the sink did not take")
	e.annotate("a", obj{"liveroute.dev/ports": "upload"})
	e.apiServerEvent("ref", "update", e.object(services, "a").Object).refused(route.Unavailable, "sink")

	restore()
	e.serviceEvent("a")
	e.wantFacts(events.TypeDeleted, 1) // by the retry
	e.sweepUntilComplete()
	e.wantFacts(events.TypeDeleted, 2)
	e.wantFacts(events.TypeReady, before+4) // the cluster's two, the repaired one and the Hub's

	told, versions := len(e.sink.Events()), e.versions()
	e.sweep()
	equal(t, "events and versions after one more sweep", fmt.Sprint(len(e.sink.Events()), e.versions()), fmt.Sprint(told, versions))
}

func TestSweepAnnouncesNoEndOfARouteThatIsBack(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	old, next := e.pod("old"), e.pod("next")
	e.add(to("/back", old.url))
	e.add(to("/slow", old.url))
	e.finishPod("old")
	sweeper, proxy := e.proxied(nil)
	// The children go once both removals are confirmed, and before either is announced.
	reached, release := proxy.hold(func(r *http.Request) bool { return r.Method == http.MethodDelete })
	sweeping := inBackground(func() response { return sweeper.call(http.MethodPost, "/v1/sweep", nil) })
	<-reached
	e.add(to("/back", next.url))
	release()
	sweeping().want(http.StatusOK)
	e.wantFacts(events.TypeDeleted, 1)
	e.wantServed("/back", "next")
}

func TestCollectedRouteHasOneEnd(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles, vars: vars{"LIVEROUTE_DASK_PREFIX": "/services/dask", "LIVEROUTE_HOST": "a.example"}})
	collect := func(end func()) {
		records := e.objects(ingressRoutes, ourKinds[1])
		end()
		e.awaitKinds("")
		for _, record := range records {
			e.apiServerEvent("resource", "delete", record.Object).want(http.StatusNoContent)
		}
	}

	d := e.newDask()
	d.run(false)
	cluster := d.object()
	e.apiServerEvent("ref", "update", cluster).want(http.StatusNoContent)
	collect(func() { e.deletePod("dask-scheduler-" + d.name) })
	e.apiServerEvent("ref", "update", cluster).want(http.StatusNoContent)
	e.sweep()
	e.remove(daskClusters, d.name)
	e.apiServerEvent("resource", "delete", cluster).want(http.StatusNoContent)
	e.wantFacts(events.TypeDeleted, 2)
	contains(t, string(d.told(events.TypeDeleted)["dashboard"].Data), `"username":"ada"`)

	e.pod("app")
	e.driverService("app", `{liveroute.dev/ports: upload}`)
	e.serviceEvent("app")
	service := e.object(services, "app").Object
	collect(func() { e.remove(services, "app") })
	for _, mode := range []string{"resource", "ref"} {
		e.apiServerEvent(mode, "delete", service).want(http.StatusNoContent)
	}
	e.wantFacts(events.TypeDeleted, 3)
}
