package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/sandbox"
)

// What the matrix of set-ups leaves out.

func TestPublicURLThatLeadsToAnotherEntryPoint(t *testing.T) {
	t.Parallel()
	g := startSetup(t, traefik3, traefikSetup{})
	direct, behind := uniqueName("direct")+".example.org", uniqueName("behind")+".example.org"
	g.ok(sandbox.AddName(direct, g.ip))
	g.ok(sandbox.AddName(behind, sandbox.NewIP()))
	const values = "settings: {entryPoints: [web, websecure]}"

	f := g.startFunction(vars{"LIVEROUTE_PUBLIC_URL": "https://" + direct})
	f.post(to("/direct", "svc/app:80")).refused(route.NotConfirmed, `port 443 on entry point "websecure"`, values)
	contains(t, f.diagnosis(), values)

	// A Hub's old proxy hands its requests on to the entry point web.
	f = g.startFunction(vars{"LIVEROUTE_PUBLIC_URL": "https://" + behind})
	contains(t, fmt.Sprint(f.add(to("/behind", "svc/app:80")).Status.Warnings), "in front of Traefik", values)
	contains(t, f.diagnosis(), "warning url")

	f = g.startFunction(vars{"LIVEROUTE_PUBLIC_URL": "http://" + direct, "LIVEROUTE_ENTRYPOINTS": "websecure"})
	equal(t, "the URL where only HTTPS is served", f.add(to("/secure", "svc/app:80")).Status.URL, "https://"+direct+"/secure")
}

func TestPassthroughOnAnotherPort(t *testing.T) {
	t.Parallel()
	g := startSetup(t, traefik3, traefikSetup{balancer: balancer{https: 4443}})
	db, _ := g.tlsPod("db", "db")
	for way, settings := range ways {
		url := g.startFunction(settings).add(obj{"protocol": "passthrough", "host": way + ".example", "target": db.ip + ":8443"}).Status.URL
		equal(t, "the URL", url, "tls://"+way+".example:4443")
		equal(t, "its backend", must(g.open(url))(t), "db")
	}
}

func TestProbeBehindALogin(t *testing.T) {
	t.Parallel()
	probed := obj{"path": "/app", "target": "svc/app:80", "probe": obj{}}
	g := startSetup(t, traefik3, withMiddlewares("basicAuth: {secret: users}"))
	g.startFunction(nil).post(probed).refused(route.Invalid, "step-0@kubernetescrd", "leave the route's probe out")
	equal(t, "objects", g.kinds(), "")

	// Only a request shows which paths such a login lets through. The answer does not wait for the timeout.
	g = startSetup(t, traefik3, withMiddlewares("forwardAuth: {address: LOGIN}"))
	f := g.startFunction(vars{"LIVEROUTE_TIMEOUT": (10 * time.Minute).String()})
	f.post(probed).refused(route.NotConfirmed, "step-0@kubernetescrd", "leave the route's probe out")
}

func TestDoctorWithoutTheAPI(t *testing.T) {
	t.Parallel()
	g := startSetup(t, traefik3, traefikSetup{flags: []string{"--api.insecure=false"}})
	contains(t, g.startFunction(nil).diagnosis(), "error replicas", "`settings: {confirm: traffic}`")
}

func TestDeleteWaitsForAReplicaThatNeverSawTheRoute(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		valve, impatient := e.addLaggingReplica(), e.impatient(vars{"LIVEROUTE_TIMEOUT": "1500ms"})
		e.pod("a")
		e.service("a")
		e.deleteWaitsFor(valve, impatient, "svc/a:80")
	})
}

// deleteWaitsFor checks that the second replica, which never saw a route, has not confirmed its delete.
func (e *env) deleteWaitsFor(valve *valve, impatient *function, target string) {
	open := valve.shut("ingressroutes")
	impatient.allStall(stall{route: to("/unseen", target)})
	for range 2 { // the second finds only the marker
		impatient.untilStalled(func() response { return impatient.deletePath("/unseen") }, "has read the delete").
			refused(route.NotConfirmed, podName(e.traefiks[1]), "has read the delete")
	}
	open()
	e.deletePath("/unseen").want(http.StatusNoContent)
	e.wantServed("/unseen", "")
	e.eventually(func() error { e.sweep(); return e.strays() })
}

func TestRoutesShareTheirBadge(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	a := e.pod("a")
	badges := func() string {
		return must(e.cluster.Kubectl(t.Context(), "", "-n", e.ns, "get", "middlewares.traefik.io", "-o", "name"))(t)
	}
	e.add(to("/user/ada", a.url))
	one := badges()
	e.add(to("/user/bob", a.url))
	e.deletePath("/user/ada").want(http.StatusNoContent)
	equal(t, "Middlewares", badges(), one)

	for _, repair := range []func(){func() { e.sweep() }, func() { e.add(to("/user/bob", a.url)) }} {
		must(e.cluster.Kubectl(t.Context(), "", "-n", e.ns, "delete", "middlewares.traefik.io", "--all"))(t)
		e.eventually(func() error { return e.serves("/user/bob", "") })
		repair()
		e.eventually(func() error { return e.serves("/user/bob", "a") })
		equal(t, "Middlewares after a repair", badges(), one)
	}
}
