package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
)

func TestEventsInBothModes(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		a := e.pod("a")
		const parent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
		headers := []string{"Ce-Id", "r1", "Ce-Correlationid", "spawn-7", "Ce-Traceparent", parent, "Prefer", "reply"}
		ready := e.send(events.TypeAdd, to("/a", a.url), headers...).want(http.StatusOK).event(events.TypeReady)
		e.wantServed("/a", "a")
		equal(e, "source", ready.Source(), "/liveroute/"+e.ns+"/liveroute")
		equal(e, "subject", ready.Subject(), resultOf(e.T, ready).ID)
		for name, want := range map[string]string{
			"causationid": "r1", "correlationid": "spawn-7", "traceparent": parent,
			"routetenant": "default", "routeclass": "default", "routenamespace": e.ns, "routeorigin": "api",
		} {
			equal(e, name, events.Extension(ready, name), want)
		}
		equal(e, "a repeat's id", e.send(events.TypeAdd, to("/a", a.url), headers...).event(events.TypeReady).ID(), ready.ID())
		if e.send(events.TypeAdd, to("/a", a.url), "Prefer", "reply").event(events.TypeReady).ID() == ready.ID() {
			e.Error("another request's outcome has the same id")
		}
		equal(e, "events sent to the sink as well as in reply", len(e.sink.Events()), 0)

		structured := obj{"specversion": "1.0", "id": "r2", "source": "/test", "type": events.TypeDelete, "data": obj{"id": ready.Subject()}}
		deleted := e.call(http.MethodPost, "/", structured, "Content-Type", "Application/CloudEvents+JSON; charset=utf-8").want(http.StatusOK).event(events.TypeDeleted)
		e.wantServed("/a", "")
		equal(e, "the deleted route", resultOf(e.T, deleted).Target, a.url)
		equal(e, "the sink's copy", e.sink.Events(events.TypeDeleted)[0].ID(), deleted.ID())
		equal(e, "routes", e.paths(), "")
		e.get(ready.Subject()).refused(route.NotFound)
		equal(e, "objects", e.kinds(), "IngressRoute") // the marker

		structured["type"], structured["id"], structured["data"] = events.TypeAdd, "r3", to("/a", a.url)
		e.call(http.MethodPost, "/", structured, "Content-Type", "application/cloudevents+json").want(http.StatusOK).event(events.TypeReady)
		e.wantServed("/a", "a")
	})
}

func TestRefusedEvents(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	a := e.pod("a")
	for _, tc := range []struct {
		eventType string
		data      any
		time      time.Duration
		reason    route.Reason
	}{
		{events.TypeAdd, obj{"path": "/a"}, 0, route.Invalid},
		{events.TypeAdd, nil, 0, route.Invalid},
		{events.TypeAdd, to("/a", "http://db.other.svc"), 0, route.Forbidden},
		{events.TypeAdd, obj{"target": a.url, "data": make([]int, route.MaxData)}, 0, route.TooLarge},
		{events.TypeAdd, to("/a", a.url), 6 * time.Minute, route.Invalid},
		{events.TypeDelete, obj{}, 0, route.Invalid},
	} {
		headers := []string{"Ce-Id", "r", "Ce-Time", time.Now().Add(tc.time).Format(time.RFC3339)}
		sent := len(e.sink.Events())
		failed := e.send(tc.eventType, tc.data, append(headers, "Prefer", "reply")...).want(http.StatusOK).refused(tc.reason).event(events.TypeFailed)
		equal(t, "causationid", events.Extension(failed, "causationid"), "r")
		equal(t, "events after a reply", len(e.sink.Events()), sent)
		e.send(tc.eventType, tc.data, headers...).want(tc.reason.Status()).refused(tc.reason).event(events.TypeFailed)
		equal(t, "events", len(e.sink.Events(events.TypeFailed)), sent+1)
	}

	sent := len(e.sink.Events())
	e.send("route.request.ad", nil, "Prefer", "reply").want(http.StatusBadRequest).refused(route.Invalid, events.TypeAdd, events.TypeDelete)
	e.send(events.TypeAdd, to("/a", a.url), "Ce-Specversion", "9").want(http.StatusBadRequest).refused(route.Invalid, "Ce-Specversion")
	e.send(events.TypeAdd, to("/a", a.url), "Ce-Id", "").want(http.StatusBadRequest).refused(route.Invalid, "id")
	e.call(http.MethodPost, "/", "[]", "Content-Type", "application/cloudevents-batch+json; charset=utf-8").refused(route.Invalid, "batch")
	for _, own := range []string{events.TypeReady, events.TypeDeleted, events.TypeFailed} {
		equal(t, "body", len(e.send(own, obj{}, "Prefer", "reply").want(http.StatusNoContent).body), 0)
	}
	equal(t, "events", len(e.sink.Events()), sent)
	equal(t, "objects", e.kinds(), "")
}

func TestFailingSinkIsRetriedByTheCaller(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	r := obj{"path": "/a", "target": e.pod("a").url, "data": "kept"}
	for eventType, call := range []func() response{
		func() response { return e.post(r) },
		func() response { return e.deletePath("/a") },
	} {
		for _, status := range []int{http.StatusBadGateway, http.StatusFound} {
			restore := e.sink.fail(status)
			call().refused(route.Unavailable, "sink")
			restore()
		}
		call().want(http.StatusOK, http.StatusNoContent)
		emitted := e.sink.Events([]string{events.TypeReady, events.TypeDeleted}[eventType])
		equal(t, "events", len(emitted), 1)
		equal(t, "data", string(resultOf(t, emitted[0]).Data), `"kept"`)
	}
	equal(t, "objects", e.kinds(), "")
}
