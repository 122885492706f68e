package e2e

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// countedPod is a pod whose backend counts its requests.
func (e *env) countedPod(name string) (backend, *atomic.Int32) {
	b, requests := e.pod(name), new(atomic.Int32)
	_ = b.server.Close()
	b.server = e.serve(b.server.Address, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		echo(name)(w, r)
	})
	return b, requests
}

const login = `{apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: login}, spec: {basicAuth: {secret: users}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: users}, stringData: {users: "ada:{SHA}none"}}`

func TestEvidenceIsNamedAndGoesUnnoticed(t *testing.T) {
	onBothLines(t, setup{replicas: 1, roles: tenantRoles}, func(e *env) {
		e.apply(login)
		db, _ := e.tlsPod("db", "db")
		for want, settings := range map[string]vars{"api,traffic": nil, "traffic": byTraffic} {
			f := e.startFunction(settings)
			hub, toHub := e.countedPod(uniqueName("hub"))
			ada, toAda := e.countedPod(uniqueName("ada"))
			f.add(to("/", hub.url))
			toHub.Store(0) // until now, another way's route had these requests
			result := f.add(to("/user/ada", ada.url))
			equal(e, "in the result", result.Status.ConfirmedBy.String(), want)
			equal(e, "in get", f.get(result.ID).result().Status.ConfirmedBy.String(), want)
			ready := e.sink.Events(events.TypeReady)
			equal(e, "in the event", resultOf(e.T, ready[len(ready)-1]).Status.ConfirmedBy.String(), want)
			f.add(to("/user/ada", strings.Replace(ada.url, "http", "h2c", 1)))
			f.add(to("/user/bob", "http://"+ada.ip+":9")) // which is not listening
			f.deletePath("/user/bob").want(http.StatusNoContent)
			equal(e, "requests that backends saw", toHub.Load()+toAda.Load(), 0)

			direct := must(stack.Fetch(e.Context(), ada.url, ""))(e)
			for _, query := range []string{"", "?liveroute-probe=route&x=1"} {
				page := e.fetch("/user/ada" + query)
				equal(e, "the backend, and the number of its headers", fmt.Sprint(page.Header.Get(backendHeader), len(page.Header)), fmt.Sprint(ada.name, len(direct.Header)))
			}
			f.deletePath("/user/ada").want(http.StatusNoContent)

			for _, port := range []string{"8443", "9"} {
				equal(e, "for passthrough", f.add(obj{"protocol": "passthrough", "host": "db.example", "target": db.ip + ":" + port}).Status.ConfirmedBy.String(), want)
			}
			f.says(0, "doctor", "class default: confirmed by "+strings.ReplaceAll(want, ",", " and "))

			// No rule lets a request past the class's login.
			behindLogin := e.startFunction(vars{"LIVEROUTE_CONFIG": e.file("classes: {default: {middlewares: [login]}}"), "LIVEROUTE_CONFIRM": settings["LIVEROUTE_CONFIRM"]})
			status := behindLogin.add(to("/private", ada.url)).Status
			equal(e, "behind a login", status.ConfirmedBy.String(), want)
			toAda.Store(0)
			for _, token := range []string{"", "-rank", "-servers-0", "-probe-0"} {
				e.fetch("/private?x=1&liveroute-probe=" + status.Revision + "-active" + token)
			}
			equal(e, "requests past the login", toAda.Load(), 0)
			behindLogin.deletePath("/private").want(http.StatusNoContent)
		}
	})
}

func TestAutoWhereTrafficGivesNoEvidence(t *testing.T) {
	t.Parallel()
	for _, line := range []programs.Program{traefik2, traefik3} {
		namespace := uniqueName("test")
		t.Run(line.String(), func(t *testing.T) {
			t.Parallel()
			e := newEnv(t, line, setup{replicas: 1, namespace: namespace, traefik: []string{"--entrypoints.web.http.middlewares=" + namespace + "-login@kubernetescrd"}})
			e.apply(login)
			e.theirs()
			e.moveIn(ingressRoute("all-users", "PathPrefix(`/user`)", 0))
			a := e.pod("a")
			equal(e, "behind the entry point's login", e.add(to("/app", a.url)).Status.ConfirmedBy, route.ByAPI)
			contains(e, e.diagnosis(), "warning evidence", "by the API alone", "401")
			blind := e.impatient(byTraffic, vars{"LIVEROUTE_TIMEOUT": "10s"})
			refusal := inBackground(func() response { return blind.post(to("/other", a.url)) })
			e.impatient().stalls(to("/user/ada", a.url), "all-users")
			refusal().refused(route.Unavailable, "nothing was written", "401", "LIVEROUTE_CONFIRM=auto")

			// A port that takes a connection and says nothing is waited for once.
			var connections atomic.Int32
			silent := must(stack.Listen(net.JoinHostPort(e.traefiks[0].IP(), "7")))(e)
			e.Cleanup(func() { _ = silent.Close() })
			go func() {
				for conn, err := silent.Accept(); err == nil; conn, err = silent.Accept() {
					connections.Add(1)
					defer func() { _ = conn.Close() }()
				}
			}()
			f := e.startFunction(vars{"LIVEROUTE_ENTRYPOINT_PORTS": "web=7"})
			for i := range 3 {
				equal(e, "behind a silent port", f.add(to(fmt.Sprint("/silent-", i), a.url)).Status.ConfirmedBy, route.ByAPI)
			}
			equal(e, "connections to it", connections.Load(), 1)

			// A listed API need not be on its replica's address, where something else may have the entry point's port.
			elsewhere := sandbox.NewIP()
			e.backend("unrelated", elsewhere, 8000)
			e.serve(elsewhere+":8080", reverseProxy("http://"+e.traefiks[0].API).ServeHTTP)
			e.startFunction(vars{"LIVEROUTE_TRAEFIK_API": elsewhere + ":8080"}).add(to("/listed", a.url))
		})
	}
}
