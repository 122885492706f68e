package e2e

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
)

func TestTwoWriters(t *testing.T) {
	onBothLines(t, setup{race: true}, func(e *env) {
		backends, instances := []backend{e.pod("a"), e.pod("b")}, []*function{e.function, e.startFunction(nil)}
		for round := range 20 {
			var answers [2]response
			inFlight(2, 2, func(i int) { answers[i] = instances[i].post(to("/x", backends[i].url)) })
			winner := e.list()[0]
			won := false
			for i, answer := range answers {
				if answer.status == http.StatusConflict {
					answer.refused(route.Superseded)
				} else if answer.want(http.StatusOK, http.StatusCreated).result().Status.Revision == winner.Status.Revision {
					won = true
					e.wantServed("/x", backends[i].name)
				}
			}
			if !won {
				e.Fatalf("round %d left %s, which neither writer was told", round, winner.Target)
			}
			equal(e, "objects", e.kinds(), oneRoute)
			if round%2 == 1 {
				e.deletePath("/x").want(http.StatusNoContent)
			}
		}
	})
}

func TestEqualRequestsAllSucceed(t *testing.T) {
	e := onTraefik3(t, setup{race: true})
	for _, name := range []string{"a", "b", "c", "d"} {
		b := e.pod(name)
		inFlight(6, 6, func(int) {
			if r := e.post(to("/x", b.url)); r.status/100 != 2 {
				t.Errorf("got %d %s", r.status, r.body)
			}
			e.wantServed("/x", name)
		})
	}
	equal(t, "objects", e.kinds(), oneRoute)
}

func writes(resource string) func(*http.Request) bool {
	return func(r *http.Request) bool { return isWrite(r) && strings.Contains(r.URL.Path, "/"+resource) }
}

func TestSlowWriterNeverUndoesANewerOne(t *testing.T) {
	e := onTraefik3(t, setup{})
	a, b, c := e.pod("a"), e.pod("b"), e.pod("c")
	slow, proxy := e.proxied(nil)
	for _, resource := range []string{"ingressroutes", "endpoints", "services"} {
		e.add(to("/x", a.url))
		reached, release := proxy.hold(writes(resource))
		older := inBackground(func() response { return slow.post(to("/x", b.url)) })
		<-reached
		e.add(to("/x", c.url))
		release()
		older().refused(route.Superseded)
		e.wantServed("/x", "c")
		equal(t, "objects after a late write to "+resource, e.kinds(), oneRoute)
	}

	// The clean-up after A to B must not take the children of a later return to A.
	e.add(to("/x", a.url))
	reached, release := proxy.hold(func(r *http.Request) bool { return r.Method == http.MethodDelete })
	older := inBackground(func() response { return slow.post(to("/x", b.url)) })
	<-reached
	e.add(to("/x", a.url))
	release()
	older().refused(route.Superseded) // and its route.ready does not follow the newer one
	e.wantServed("/x", "a")
	equal(t, "objects", e.kinds(), oneRoute)
}

func TestRequestCutOffAndSentAgain(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		f, proxy := e.proxied(nil)
		for _, name := range []string{"new", "changed"} {
			b := e.pod(name)
			reached, _ := proxy.hold(writes("services"))
			ctx, hangUp := context.WithCancel(e.Context())
			answer := inBackground(func() response { return f.callUntil(ctx, http.MethodPost, "/v1/routes", to("/x", b.url)) })
			<-reached
			hangUp()
			equal(e, "status", answer().status, 0)
			// The Service comes last, so that half a route never starts a period of Traefik's throttle.
			equal(e, "Endpoints beyond those of whole routes", len(e.objects(endpoints))-len(e.objects(services)), 1)
			for _, child := range e.objects(endpoints) {
				equal(e, "owners of "+child.GetName(), len(child.GetOwnerReferences()), 1)
			}
			f.add(to("/x", b.url))
			e.wantServed("/x", name)
			equal(e, "objects", e.kinds(), oneRoute)
		}
	})
}

func TestTwoDeletesAtOnce(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		a := e.pod("a")
		for range 5 {
			e.add(to("/x", a.url))
			e.remove(services, e.objects(services)[0].GetName())
			inFlight(2, 2, func(int) { equal(e, "status", e.deletePath("/x").status, http.StatusNoContent) })
			equal(e, "objects", e.kinds(), "")
			e.wantServed("/x", "")
		}
	})
}
