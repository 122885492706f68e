package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/stack"
)

// conformance is what a client and a caller see, whichever objects a class writes. Each case starts with no route.
var conformance = []struct {
	name string
	test func(*env)
}{
	{"the most specific route wins", conformingMatches},
	{"every spelling of a name is served", func(e *env) { e.checkNames([]string{"a+b@c", "jörg b", "50% run", `x") || Path("`}) }},
	{"prefixes are stripped and added", conformingPrefixes},
	{"weights and selectors share the traffic", conformingWeights},
	{"a change drops no request", conformingChanges},
	{"only a probe needs a healthy backend", conformingProbes},
	{"TLS is passed through", conformingPassthrough},
	{"a route dies with its owner", conformingOwners},
	{"an older event does not revive a route", conformingOrder},
	{"a batch is like its entries", conformingBatch},
	{"the sweep repairs drift and nothing else", conformingSweep},
	{"a neighbour's request is not called ours", conformingNeighbours},
	{"every front door leads to a route", conformingDoors},
}

func TestConformance(t *testing.T) {
	s := setup{
		race: true, neighbours: true, roles: tenantRoles, vars: daskSetup.vars,
		traefik: []string{"--providers.kubernetescrd.allowemptyservices=true"},
	}
	onBothOutputs(t, s, func(e *env) {
		e.function = e.startFunction(vars{"LIVEROUTE_CONFIG": e.file("{}")}) // which turns claims on
		for _, c := range conformance {
			e.Run(c.name, func(t *testing.T) {
				sub := *e
				sub.T, sub.function = t, e.as(apiToken)
				sub.t = t
				c.test(&sub)
				sub.deleteAll()
			})
		}
		equal(e, "claims", len(e.claims()), 0)
	})
}

func (e *env) deleteAll() {
	refs := []obj{}
	for _, r := range e.list() {
		refs = append(refs, obj{"id": r.ID})
	}
	if len(refs) > 0 {
		summary, _ := e.batch("", obj{"delete": refs})
		equal(e, "what is left of the deletes", strings.Trim(strings.ReplaceAll(summary, "delete", ""), "; "), "")
	}
	e.eventually(e.strays)
}

// records is the kind that holds the class's http routes.
func (e *env) records() schema.GroupVersionResource {
	if e.setup.gateway {
		return httpRoutes
	}
	return ingressRoutes
}

func conformingMatches(e *env) {
	for name, r := range map[string][2]string{"root": {"", "/"}, "test": {"", "/test"}, "gpu": {"", "/test/gpu"}, "host": {"a.example", "/"}, "host-test": {"a.example", "/test"}} {
		status := e.add(at(r[0], r[1], e.pod(name).url)).Status
		equal(e, "replicas", *status.Replicas, route.Replicas{Confirmed: 2, Total: 2})
		e.wantServed(r[0]+r[1], name)
	}
	for path, want := range map[string]string{
		"/test/": "test", "/tests": "root", "/test/gpu/x?y=1": "gpu", "/test/gpu2": "test", "A.example:8000/x": "host", "a.example/test/x": "host-test", "b.example/test": "test",
	} {
		e.wantServed(path, want)
	}
	e.deletePath("/test").want(http.StatusNoContent)
	e.wantServed("/test", "root")
	for _, r := range e.list("check=true") {
		equal(e, "the state of "+r.Host+r.Path, r.Status.State, route.Ready)
	}
}

func conformingPrefixes(e *env) {
	a := e.pod("prefixed")
	redirect := func(path string) string {
		return must(url.Parse(e.fetch(path).Header.Get("Location")))(e).RequestURI()
	}
	equal(e, "url", e.add(obj{"path": "/ray/", "target": a.url, "stripPrefix": true}).Status.URL, "/ray/")
	contains(e, e.fetch("/ray/jobs/?id=1").Body, " /jobs/?id=1\n", "X-Forwarded-Context: /ray\r", "X-Forwarded-Prefix: /ray\r")
	contains(e, e.fetch("/ray/").Body, "HTTP/1.1 /\n")
	equal(e, "where the bare path leads", redirect("/ray?x=1"), "/ray/?x=1")
	e.add(obj{"path": "/docs", "target": a.url + "/v2/", "index": "/start"})
	contains(e, e.fetch("/docs/x").Body, " /v2/docs/x\n")
	equal(e, "where the bare path leads", redirect("/docs/"), "/docs/start")
	e.add(obj{"path": "/docs", "target": a.url + "/v2/", "stripPrefix": true})
	contains(e, e.fetch("/docs/x").Body, " /v2/x\n")
	e.add(to("/", strings.Replace(a.url, "http", "h2c", 1)+"/base"))
	contains(e, e.fetch("/x").Body, "HTTP/2.0 /base/x\n")
	e.add(to("/443", e.backend("plain", a.ip, 443).url))
	e.wantServed("/443", "plain")
}

func conformingWeights(e *env) {
	weights := func(blue, green int) obj {
		return obj{"path": "/app", "destinations": []obj{{"selector": obj{"app": "blue"}, "port": backendPort, "weight": blue}, {"target": "svc/green:80", "weight": green}}}
	}
	e.pod("blue")
	e.service("green")
	e.add(weights(100, 0))
	e.impatient().stalls(weights(75, 25), "no ready endpoints")
	equal(e, "before the change applies", e.shares(8), "map[blue:8]")
	ip := e.pod("green").ip
	e.add(weights(75, 25))
	var blue, green int
	if must(fmt.Sscanf(e.shares(100), "map[blue:%d green:%d]", &blue, &green))(e); blue+green != 100 || green < 20 || green > 30 {
		e.Errorf("75/25 split 100 requests as %d/%d", blue, green)
	}

	// A change between two routes of the most destinations that a Gateway takes.
	for _, first := range []int{9000, 9100} {
		var many []obj
		for port := first; port < first+16; port++ {
			many = append(many, obj{"target": e.backend(fmt.Sprint(first, "-", port), ip, port).url})
		}
		e.add(obj{"path": "/app", "destinations": many})
		equal(e, "the backends that answer", strings.Count(e.shares(64), fmt.Sprint(first, "-")), 16)
	}
}

func conformingChanges(e *env) {
	old, next := e.pod("old"), e.pod("next")
	e.service("next")
	e.add(to("/x", old.url))
	stop := e.steadyTraffic("/x/y", "old", "next")
	for _, change := range []struct {
		route obj
		want  string
	}{{to("/x", next.url), "next"}, {obj{"path": "/x", "target": old.url, "stripPrefix": true}, "old"}, {to("/x", "next"), "next"}, {obj{"path": "/x", "target": old.url, "probe": obj{}}, "old"}} {
		id := e.add(change.route).ID
		e.wantServed("/x/y", change.want)
		equal(e, "the state", e.get(id).result().Status.State, route.Ready)
	}
	stop()
	before := e.versions()
	e.add(obj{"path": "/x", "target": old.url, "probe": obj{}})
	equal(e, "versions after an unchanged add", e.versions(), before)
}

func conformingProbes(e *env) {
	live, dead := e.pod("live"), e.pod("dead")
	_ = dead.server.Close()
	e.add(to("/dead", dead.url))
	for _, status := range []int{http.StatusInternalServerError, http.StatusServiceUnavailable} {
		e.add(to("/sick", e.serve(fmt.Sprint(live.ip, ":", 9000+status), func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "sick", status) }).URL()))
		contains(e, e.fetch("/sick").Body, "sick")
	}

	probed := func(target string) obj {
		return obj{"host": "a.example", "path": "/app", "target": target, "stripPrefix": true, "probe": obj{"path": "/healthz"}}
	}
	equal(e, "the evidence has the probe", e.add(probed(live.url)).Status.ConfirmedBy&route.ByProbe, route.ByProbe)
	e.impatient().stalls(probed(dead.url), "the backend is not up")
	e.wantServed("a.example/app/", "live")
	e.serve(dead.server.Address, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" || r.URL.Path == "/" {
			echo("revived")(w, r)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	e.add(probed(dead.url))
	e.wantServed("a.example/app/", "revived")
}

func conformingPassthrough(e *env) {
	for _, name := range []string{"db-a", "db-b"} {
		b, _ := e.tlsPod(name, name+".backend")
		status := e.add(obj{"protocol": "passthrough", "host": "db.example", "target": "tls://" + b.ip + ":8443"}).Status
		equal(e, "url", status.URL, "tls://db.example:443")
		e.wantCertificate("db.example", name+".backend")
	}
	e.wantCertificate("other.example", "default.example")
	e.call(http.MethodDelete, "/v1/routes?protocol=passthrough&host=db.example", nil).want(http.StatusNoContent)
	e.wantCertificate("db.example", "default.example")
}

func conformingOwners(e *env) {
	id := e.add(to("/owned", e.pod("owner").url)).ID
	record := e.object(e.records(), "lr-"+id)
	equal(e, "the owner", record.GetOwnerReferences()[0].Name, "owner")
	for _, kind := range []schema.GroupVersionResource{services, endpoints} {
		equal(e, "the owner of the "+kind.Resource, e.object(kind, e.child(kind, id)).GetOwnerReferences()[0].UID, record.GetUID())
	}
	before := len(e.sink.Events(events.TypeDeleted))
	e.deletePod("owner")
	e.awaitKinds("")
	e.apiServerEvent("resource", "delete", record.Object).want(http.StatusNoContent)
	e.wantServed("/owned", "")
	equal(e, "route.deleted events", len(e.sink.Events(events.TypeDeleted)), before+1)
}

func conformingOrder(e *env) {
	a, start := e.pod("ordered"), time.Now()
	second := func(n time.Duration) []string {
		return []string{"Ce-Time", start.Add(n * time.Second).UTC().Format(time.RFC3339Nano)}
	}
	e.send(events.TypeAdd, to("/", a.url), second(1)...).event(events.TypeReady)
	e.send(events.TypeDelete, obj{"path": "/"}, second(3)...).event(events.TypeDeleted)
	e.send(events.TypeAdd, to("/", a.url), second(2)...).refused(route.Superseded)
	equal(e, "objects", len(e.objects()), 1)
	for _, path := range []string{"/", "/x", "a.example/", "deleted.liveroute.invalid/.liveroute/deleted"} {
		e.wantServed(path, "")
	}
	e.send(events.TypeAdd, to("/", a.url), second(4)...).event(events.TypeReady)
	e.wantServed("/", "ordered")
}

func conformingBatch(e *env) {
	a, b := e.pod("batch-a"), e.pod("batch-b")
	summary, _ := e.batch("", obj{"add": []obj{to("/same", a.url), to("/moved", a.url), to("/gone", a.url)}})
	equal(e, "the first batch", summary, "create create create; ; ")
	adds := []obj{to("/same", a.url), to("/moved", b.url), to("/bad", "")}
	for i := range 8 {
		adds = append(adds, to(fmt.Sprint("/new/", i), b.url))
	}
	summary, _ = e.batch("", obj{"add": adds, "delete": []obj{{"path": "/gone"}}})
	equal(e, "the second batch", summary, "none replace Invalid"+strings.Repeat(" create", 8)+"; delete; ")
	for path, want := range map[string]string{"/same": "batch-a", "/moved": "batch-b", "/gone": "", "/new/0": "batch-b", "/new/7": "batch-b"} {
		e.wantServed(path, want)
	}
}

func conformingSweep(e *env) {
	a, _ := e.tlsPod("swept", "swept.backend")
	e.add(obj{"protocol": "passthrough", "host": "swept.example", "target": a.ip + ":8443"})
	e.add(obj{"path": "/healthy", "target": a.url, "index": "/lab", "stripPrefix": true, "probe": obj{}})
	noService, edited := e.add(to("/no-service", a.url)).ID, e.add(to("/edited", a.url)).ID
	e.add(obj{"path": "/finished", "target": e.pod("finished").url})
	e.remove(services, e.child(services, noService))
	e.patch(e.records(), "lr-"+edited, obj{"spec": obj{"hostnames": []string{"b.example"}, "entryPoints": []string{"tcp"}}})
	e.finishPod("finished")
	report := e.sweep()
	equal(e, "repaired and removed", fmt.Sprint(report.Complete, len(report.Repaired), len(report.Removed), report.Warnings), "true 2 1 []")
	for path, want := range map[string]string{"/no-service": "swept", "/edited": "swept", "/finished": ""} {
		e.wantServed(path, want)
	}
	before := e.versions()
	equal(e, "a second sweep's work", fmt.Sprint(e.sweep()), fmt.Sprint(sweepReport{Complete: true, Checked: 4}))
	equal(e, "versions", e.versions(), before)
}

func conformingNeighbours(e *env) {
	e.theirs()
	ours, site, gets := e.pod("ours"), e.site("their-site", "example.com"), httpRoute("their-gets", "", "/app", "method: GET")
	e.moveIn(site, gets)
	e.add(to("/", ours.url))
	e.wantServed("example.com/", "theirs")
	e.moveOut(site)
	e.chpAdd("/app", ours.url).want(http.StatusCreated)
	e.pending(idOf("", "/app"), "has the route, but")
	e.moveOut(gets)
	equal(e, "the state once they are gone", e.get(idOf("", "/app")).result().Status.State, route.Ready)
	e.wantServed("/app", "ours")
}

func conformingDoors(e *env) {
	a := e.pod("door")
	e.says(0, "add /cli "+a.url, "ready")
	e.wantServed("/cli", "door")

	e.chpAddHub(a.url).want(http.StatusCreated)
	e.chpAdd("/user/ada", e.pod("ada").url).want(http.StatusCreated)
	e.wantServed("/user/ada/lab", "ada")
	equal(e, "the Hub's routes", e.chpKeys(), "/|/user/ada")
	e.chp(http.MethodDelete, "/user/ada", nil).want(http.StatusNoContent)
	e.wantServed("/user/ada/lab", "door")

	e.service("door", func(s *corev1.Service) { s.Annotations = map[string]string{"liveroute.dev/ports": "http"} })
	e.eventually(func() error {
		return is("url", e.serviceEvent("door")["liveroute.dev/url-http"], "/svc/"+e.ns+"/door/http/")
	})
	e.wantServed("/svc/"+e.ns+"/door/http/", "door")

	d := e.newDask()
	e.backend("dashboard", d.ip, 8787)
	certificate, key, err := stack.Certificate("scheduler")
	e.ok(err)
	e.serveTLS(d.ip+":8786", "scheduler", certificate, key)
	d.run(false)
	e.apiServerEvent("ref", "update", d.object()).want(http.StatusNoContent)
	equal(e, "the cluster's ready routes", len(d.told(events.TypeReady)), 2)
	e.wantServed(d.path()+"/status", "dashboard")
	e.wantCertificate(d.serverName(), "scheduler")
	e.patch(daskClusters, d.name, obj{"status": obj{"phase": "Stopped"}})
	e.apiServerEvent("ref", "update", d.object()).want(http.StatusNoContent)
	equal(e, "the cluster's deleted routes", len(d.told(events.TypeDeleted)), 2)
	e.wantCertificate(d.serverName(), "default.example")
	e.ok(e.cluster.Client.CoreV1().Services(e.ns).Delete(e.Context(), "door", metav1.DeleteOptions{}))
	equal(e, "findings", e.diagnosis(), "")
}
