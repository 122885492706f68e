package e2e

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/stack"
)

func TestLifeOfARoute(t *testing.T) {
	onBothLines(t, setup{vars: vars{"LIVEROUTE_PUBLIC_URL": "https://hub.example.org/"}}, func(e *env) {
		a := e.pod("a")
		const data = `{"z":"<b>&é","a":12345678901234567890.50}`
		body := `{"path": "/user/jörg b/", "target": "` + a.url + `", "data": ` + data + `}`
		created := e.post(body).want(http.StatusCreated)
		result := created.result()
		want := route.Result{
			ID:    result.ID,
			Route: route.Route{Path: "/user/j%C3%B6rg%20b", Protocol: route.HTTP, Target: a.url, Namespace: e.ns, Class: "default", Data: json.RawMessage(data)},
			Status: route.Status{
				URL: "https://hub.example.org/user/j%C3%B6rg%20b", Revision: result.Status.Revision, Origin: route.OriginAPI,
				State: route.Ready, Replicas: &route.Replicas{Confirmed: 2, Total: 2}, ConfirmedBy: route.ByAPI | route.ByTraffic,
				Pods:   []route.Pod{{Name: "a", UID: string(e.object(pods, "a").GetUID()), IP: a.ip}},
				Change: route.Change{ChangedBy: "token:default", ChangedAt: result.Status.ChangedAt},
			},
		}
		equal(e, "result", cmp.Diff(want, result), "")
		equal(e, "get", cmp.Diff(want, e.call(http.MethodGet, created.header.Get("Location"), nil).want(http.StatusOK).result()), "")

		before := e.versions()
		fresh, proxy := e.proxied(nil)
		for _, again := range []any{body, created.body} {
			equal(e, "an unchanged add", cmp.Diff(want, fresh.post(again).want(http.StatusOK).result()), "")
		}
		fresh.call(http.MethodPost, "/", body).want(http.StatusOK)
		equal(e, "writes", countWrites(withoutJournal(proxy.take())), 0)
		equal(e, "versions", e.versions(), before)
		for _, ready := range e.sink.Events() {
			equal(e, "event id", ready.ID(), e.sink.Events(events.TypeReady)[0].ID())
		}

		want.Status.State, want.Status.Replicas, want.Status.ConfirmedBy = "", nil, 0
		e.add(obj{"host": "a.example", "target": a.url})
		equal(e, "a fresh process's listing", cmp.Diff(e.list(), fresh.list()), "")
		equal(e, "filtered", cmp.Diff([]route.Result{want}, fresh.list("path=/user/j%C3%B6rg%20b", "namespace="+e.ns)), "")
		equal(e, "by host", e.paths("host=A.example"), "a.example/")
		equal(e, "by protocol", e.paths("protocol=tcp"), "")

		children := e.objects(services)
		result.Data = json.RawMessage(`1`)
		e.add(result)
		equal(e, "Services after a change of data", cmp.Diff(children, e.objects(services)), "")

		for range 2 {
			e.call(http.MethodDelete, "/v1/routes/"+result.ID, nil).want(http.StatusNoContent)
			e.get(result.ID).refused(route.NotFound)
		}
		e.call(http.MethodDelete, "/v1/routes?host=a.example", nil).want(http.StatusNoContent)
		equal(e, "objects", e.kinds(), "")
	})
}

func TestBadInputWritesNothing(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	a := e.pod("a")
	e.add(to("/", a.url))
	f, proxy := e.proxied(nil)
	for word, body := range map[string]any{
		"empty":      "",
		"line 2":     "{\n\"path\": /a}",
		`"taget"`:    obj{"taget": a.url},
		"target is":  obj{"path": "/a"},
		"brackets":   to("/a", "http://2001:db8::7:8888"),
		"loopback":   to("/a", "http://127.0.0.1:8888"),
		"link-local": to("/a", "http://[fe80::1]"),
		"segment":    to("/a/../b", a.url),
		"wildcard":   obj{"host": "*.example", "target": a.url},
	} {
		f.post(body).refused(route.Invalid, word)
	}
	for word, body := range map[string]any{
		"2 MiB":       strings.Repeat(" ", route.MaxBody+1),
		"32 KiB":      obj{"target": a.url, "data": strings.Repeat("x", route.MaxData)},
		"nested":      `{"data":` + strings.Repeat("[", 40) + strings.Repeat("]", 40) + "}",
		"12 segments": to(strings.Repeat("/a", 13), a.url),
		"2048 bytes":  to(strings.Repeat("a", 2049), a.url),
	} {
		f.post(body).refused(route.TooLarge, word)
	}
	for _, query := range []string{"", "?path=", "?class=default", "?path=/&path=/a", "?pth=/", "/nonsense"} {
		f.call(http.MethodDelete, "/v1/routes"+query, nil).refused(route.Invalid)
	}
	f.call(http.MethodGet, "/v1/routes?colour=red", nil).refused(route.Invalid, "colour")
	f.call(http.MethodGet, "/v2", nil).refused(route.NotFound)
	equal(t, "Allow", f.call(http.MethodPut, "/v1/routes", nil).want(http.StatusMethodNotAllowed).header.Get("Allow"), "GET, POST, DELETE")
	equal(t, "calls to the API server", len(proxy.take()), 0)
	equal(t, "events", len(e.sink.Events()), 1)
}

func TestLargestRouteCanBeChanged(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	path := strings.Repeat("/"+strings.Repeat("a+b@c=", 28), route.MaxSegments)
	for _, name := range []string{"a", "b"} {
		e.add(obj{"path": path, "target": e.pod(name).url, "data": strings.Repeat("<", route.MaxData-2)})
		e.wantServed(path, name)
	}
}

func TestTokens(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	r, nobody := to("/a", e.pod("a").url), e.as("")
	for _, denied := range []response{
		nobody.post(r),
		nobody.call(http.MethodGet, "/v1/routes", nil),
		nobody.deletePath("/a"),
		e.as("wrong").post(r),
		e.as(eventToken).post(r),
		nobody.call(http.MethodPost, "/?access_token="+apiToken, r),
		nobody.call(http.MethodPost, "/v1/routes?access_token="+eventToken, r),
		nobody.call(http.MethodGet, "/v1/routes?access_token="+eventToken, nil),
		nobody.send(events.TypeAdd, r, "Prefer", "reply"),
	} {
		denied.want(http.StatusUnauthorized).refused(route.Unauthenticated)
	}
	equal(t, "objects", e.kinds(), "")
	equal(t, "events", len(e.sink.Events()), 0)

	e.as("older-token").add(r)
	nobody.call(http.MethodPost, "/v1/routes", r, "Authorization", "token "+apiToken).want(http.StatusOK)
	nobody.call(http.MethodPost, "/?access_token="+eventToken, r).want(http.StatusOK)
	for _, path := range []string{"/health/readiness", "/health/liveness", "/openapi.json"} {
		nobody.call(http.MethodGet, path, nil).want(http.StatusOK)
	}

	open := vars{"LIVEROUTE_TOKEN": "", "LIVEROUTE_EVENT_TOKEN": ""}
	_, err := stack.StartFunction(t.Context(), e.settings(open))
	if exit := new(stack.ExitError); !errors.As(err, &exit) || !strings.Contains(exit.Tail, "LIVEROUTE_ALLOW_ANONYMOUS") {
		t.Errorf("without a credential, starting gave %v", err)
	}
	open["LIVEROUTE_ALLOW_ANONYMOUS"] = "true"
	e.startFunction(open).as("").add(r)
}

// logLines waits until an instance has logged n requests, and returns them.
func (e *env) logLines(f *function, n int) (lines []obj) {
	e.Helper()
	e.eventually(func() error {
		lines = nil
		for text := range strings.Lines(f.process.Log()) {
			var line obj
			if err := json.Unmarshal([]byte(text), &line); err != nil {
				return err
			}
			if line["msg"] != "listening" {
				lines = append(lines, line)
			}
		}
		if len(lines) != n {
			return errors.New("the log is:\n" + f.process.Log())
		}
		return nil
	})
	return lines
}

func TestOneLogLineARequest(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	r := obj{"path": "/a", "target": e.pod("a").url, "data": obj{"key": "hunter2"}}
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	id := e.call(http.MethodPost, "/v1/routes", r, "traceparent", "00-"+trace+"-00f067aa0ba902b7-01").result().ID
	e.send(events.TypeAdd, r)
	e.as("hunter2").post(r)
	e.post(to("/b", "http://ada:hunter2@hub"))
	e.post(obj{"forged\n{\"msg\":\"request\"}": 1})
	e.call(http.MethodPost, "/", `{"specversion":"1.0","data":{"key":"hunter2"},"id":7}`, "Content-Type", "application/cloudevents+json")
	e.call(http.MethodGet, "/health/readiness", nil)

	lines := e.logLines(e.function, 6)
	for key, want := range (obj{"door": "rest", "status": 201.0, "id": id, "route": "/a", "tenant": "default", "trace_id": trace}) {
		equal(t, key, lines[0][key], want)
	}
	equal(t, "reason", lines[2]["reason"], any("Unauthenticated"))
	for _, secret := range []string{apiToken, eventToken, "hunter2"} {
		if strings.Contains(e.process.Log(), secret) {
			t.Errorf("%s is in the log:\n%s", secret, e.process.Log())
		}
	}
}
