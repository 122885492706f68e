package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/stack"
)

// releasedPaths gives the backends that the released http routes without a host lead to.
var releasedPaths = map[string][]string{
	"/": {"hub"}, "/user/ada": {"ada"}, "/pod/x": {"app"}, "/a+b": {"app"}, "/service": {"web"}, "/selector": {"blue"},
	"/weighted": {"app", "web"}, "/external": {"outside"}, "/cidr": {"outside"}, "/https": {"secure"}, "/staged": {"app", "staged"},
}

// servesAll asks each replica once for every released route.
func (r released) servesAll() error {
	errs := []error{r.serves("app.example/owned/x", "app"), r.serves("/deleted", "hub")}
	for _, t := range r.traefiks {
		asked := map[string][]string{"http://" + t.TCP: {"web"}}
		for path, names := range releasedPaths {
			asked["http://"+t.Web+path] = names
		}
		for url, names := range asked {
			if page, err := stack.Fetch(r.Context(), url, ""); !slices.Contains(names, page.Header.Get(backendHeader)) {
				errs = append(errs, errors.Join(fmt.Errorf("%s gave %s, want %v", url, page, names), err))
			}
		}
	}
	return errors.Join(errs...)
}

func TestUpgradeFromTheRelease(t *testing.T) {
	onBothLines(t, releasedSetup, func(e *env) {
		r := e.releasedSurroundings()
		r.createObjects("format-1/objects.jsonl")
		e.eventually(r.servesAll)
		e.wantCertificate("db.example", "secure")
		var stops []func()
		for path, names := range releasedPaths {
			stops = append(stops, e.trafficEvery(50*time.Millisecond, path, append(names, "next")...))
		}
		f, written := e.startFunction(nil), e.versions()

		// It lists all that the release did.
		for _, path := range []string{"/v1/routes", "/api/routes", "/v1/claims"} {
			var got, want any
			f.call(http.MethodGet, path, nil).want(http.StatusOK).decode(&got)
			r.answer(path, &want)
			for _, fault := range lacks(path, got, want) {
				e.Error(fault)
			}
		}

		// Reading writes nothing, and the marker still holds off a late event.
		var listing struct{ Routes []route.Result }
		r.answer("/v1/routes", &listing)
		for _, old := range listing.Routes {
			// The release wrote for Traefik 3, and 2.11 needs another spelling of a plus.
			if old.Path != "/staged" && (old.Path != "/a+b" || e.line.Version != traefik2.Version) {
				equal(e, "the state of "+old.ID, f.get(old.ID).want(http.StatusOK).result().Status.State, route.Ready)
			}
		}
		late := time.Now().Add(-10 * time.Minute).UTC().Format(time.RFC3339)
		f.send(events.TypeAdd, to("/deleted", "http://web"), "Ce-Time", late).refused(route.Superseded)
		equal(e, "versions", e.versions(), written)

		// The sweep finishes the staged change, and brings every route up to date.
		var outdated []string
		for _, old := range listing.Routes {
			outdated = append(outdated, old.ID)
		}
		report := f.sweep()
		equal(e, "the sweep", fmt.Sprintln(report.Complete, report.Checked, report.Repaired, report.Removed, report.Warnings, report.Markers, report.Claims),
			fmt.Sprintln(true, len(listing.Routes), sorted(outdated...), []string{}, []string{}, 0, 0))
		equal(e, "repairs by the next sweep", len(f.sweep().Repaired), 0)
		for _, id := range outdated {
			equal(e, "traffic confirms "+id, f.get(id).result().Status.ConfirmedBy&route.ByTraffic != 0, route.ProtocolOf(id) != route.TCP)
		}
		e.wantServed("/staged", "staged")
		e.ok(r.servesAll())

		next, _ := e.tlsPod("next", "next")
		for _, old := range listing.Routes {
			changed := old.Route
			changed.Target, changed.Destinations = next.ip+":8888", nil
			if old.Protocol == route.Passthrough {
				changed.Target = next.ip + ":8443"
			}
			if old.Status.Origin == route.OriginJupyterHub {
				f.chpAdd(old.Path, next.url).want(http.StatusCreated)
			} else {
				f.add(changed)
			}
			if old.Protocol == route.HTTP {
				e.wantServed(old.Host+old.Path+"/x", "next")
			}
		}
		e.wantCertificate("db.example", "next")
		equal(e, "over plain TCP", must(stack.Fetch(e.Context(), "http://"+e.traefiks[0].TCP, ""))(e).Header.Get(backendHeader), "next")
		for _, stop := range stops {
			stop()
		}
		r.deleteAll(f, listing.Routes)
	})
}

func TestReleasedRoutesComeUpToDateByTraffic(t *testing.T) {
	onBothLines(t, releasedSetup, func(e *env) {
		r := e.releasedSurroundings()
		r.createObjects("format-1/objects.jsonl")
		e.eventually(r.servesAll)
		for path, names := range releasedPaths {
			defer e.trafficEvery(50*time.Millisecond, path, names...)()
		}
		f := e.startFunction(byTraffic)
		e.eventually(func() error {
			f.sweep()
			var errs []error
			for _, listed := range f.list() {
				if status := f.get(listed.ID).result().Status; listed.Protocol != route.TCP {
					errs = append(errs, is(listed.ID+" "+status.Detail, status.State, route.Ready))
				}
			}
			return errors.Join(errs...)
		})
		e.ok(r.servesAll())
	})
}

// A delete must also work on a record that today's program has never written.
func TestDeletingWhatTheReleaseWrote(t *testing.T) {
	e := onTraefik3(t, releasedSetup)
	r := e.releasedSurroundings()
	r.createObjects("format-1/objects.jsonl")
	e.eventually(r.servesAll)
	var listing struct{ Routes []route.Result }
	r.answer("/v1/routes", &listing)
	r.deleteAll(e.startFunction(nil), listing.Routes)
}

// deleteAll checks that nothing is left of the routes, the marker and the claims once they are deleted.
func (r released) deleteAll(f *function, routes []route.Result) {
	for _, old := range routes {
		if old.Status.Origin == route.OriginJupyterHub {
			f.chp(http.MethodDelete, old.Path, nil).want(http.StatusNoContent)
		} else {
			f.deleteID(old.ID).want(http.StatusNoContent)
		}
	}
	r.wantFacts(events.TypeDeleted, len(routes))
	for path := range releasedPaths {
		r.wantServed(path, "")
	}
	r.wantCertificate("db.example", "default.example")
	for _, host := range []string{"reserved.example", "app.example"} {
		f.call(http.MethodDelete, "/v1/claims/"+host, nil).want(http.StatusNoContent)
	}
	equal(r, "claims", len(r.claims()), 0)
	equal(r, "objects", r.kinds(), "IngressRoute")
	marker := r.objects(ingressRoutes)[0].GetLabels()["liveroute.dev/id"]
	r.editRecord(marker, func(record obj) { record["deleted"].(obj)["expires"] = time.Now().Add(-time.Minute) })
	equal(r, "markers swept", f.sweep().Markers, 1)
	equal(r, "objects", r.kinds(), "")
}
