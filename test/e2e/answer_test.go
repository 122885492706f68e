package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// inEachWay runs a test with Traefik's API, by traffic alone, and on a Gateway.
func inEachWay(t *testing.T, s setup, test func(*env)) {
	t.Parallel()
	for _, way := range []string{"auto", "traffic", "gateway"} {
		t.Run(way, func(t *testing.T) {
			s := s
			if s.gateway = way == "gateway"; way == "traffic" {
				s.vars = byTraffic
			}
			test(onTraefik3(t, s))
		})
	}
}

// addFillers makes the table so large that a listing reads it whole.
func (e *env) addFillers() {
	var adds []obj
	target := e.pod("filler").url
	for i := range kube.FewReads {
		adds = append(adds, to(fmt.Sprint("/filler/", i), target))
	}
	got, _ := e.batch("", obj{"add": adds})
	equal(e, "the fillers", strings.Count(got, "create"), len(adds))
}

// wantOneAnswer checks that get, a listing of all routes, one of this route alone, and the doctor all give a state.
func (e *env) wantOneAnswer(r route.Result, state route.State, words ...string) {
	e.Helper()
	answers := append(e.list("check=true"), e.list("check=true&path=" + r.Path)[0], e.get(r.ID).result())
	for _, answer := range answers {
		if answer.ID == r.ID {
			equal(e, "the state of "+r.Path+", with the detail "+answer.Status.Detail, answer.Status.State, state)
			contains(e, answer.Status.Detail, words...)
		}
	}
	equal(e, "whether the doctor names "+r.Path, strings.Contains(e.diagnosis(), r.Path+":"), state != route.Ready)
}

func TestADeadBackendWithAProbeIsPendingEverywhere(t *testing.T) {
	inEachWay(t, setup{replicas: 1}, func(e *env) {
		e.addFillers()
		a := e.pod("a")
		probed := e.add(obj{"path": "/probed", "target": a.url, "probe": obj{}})
		e.wantOneAnswer(probed, route.Ready)
		_ = a.server.Close()
		e.wantOneAnswer(probed, route.Pending, "the backend is not up")
	})
}

func TestAReplicaWithAServicesOldAddressIsPendingEverywhere(t *testing.T) {
	inEachWay(t, setup{replicas: 1}, func(e *env) {
		valve := e.addLaggingReplica()
		e.addFillers()
		e.podIn(e.ns, "old", "shop")
		e.service("shop")
		shop := e.add(to("/shop", "http://shop"))
		open := valve.shut("endpoints", "endpointslices")
		e.podIn(e.ns, "new", "shop")
		e.deletePod("old") // whose address still answers, as a stranger's would
		e.eventually(func() error { return serves(e.T, e.traefiks[:1], "/shop", "new") })
		e.eventually(func() error { return is("the state", e.get(shop.ID).result().Status.State, route.Pending) })
		for _, r := range e.list("check=true") {
			equal(e, "whether "+r.Path+" is ready", r.Status.State == route.Ready, r.ID != shop.ID)
		}
		open()
		e.add(to("/shop", "http://shop"))
		e.wantOneAnswer(shop, route.Ready)
	})
}

func TestAPassthroughRouteToAServicesOldAddressIsPending(t *testing.T) {
	inEachWay(t, setup{replicas: 1}, func(e *env) {
		valve := e.addLaggingReplica()
		certificate, key, err := stack.Certificate("shared.example") // so that no handshake tells the two pods apart
		e.ok(err)
		e.serveTLS(e.podIn(e.ns, "old", "db").ip+":8443", "old", certificate, key)
		e.service("db", func(s *corev1.Service) { s.Spec.Ports[0].TargetPort = intstr.FromInt32(8443) })
		db := obj{"protocol": "passthrough", "host": "db.example", "target": "db:80"}
		id := e.add(db).ID
		open := valve.shut("endpoints", "endpointslices")
		e.serveTLS(e.podIn(e.ns, "new", "db").ip+":8443", "new", certificate, key)
		e.deletePod("old")
		e.eventually(func() error { return is("the state", e.get(id).result().Status.State, route.Pending) })
		e.impatient().post(db).want(http.StatusServiceUnavailable)
		open()
		e.add(db)
	})
}

func TestPassthroughRoutesToServicesOfEachKindAreReadyTogether(t *testing.T) {
	inEachWay(t, setup{replicas: 1}, func(e *env) {
		e.pod("refusing")
		e.tlsPod("listening", "listening.example")
		var adds []obj
		for _, name := range []string{"refusing", "listening"} {
			e.service(name, func(s *corev1.Service) { s.Spec.Ports[0].TargetPort = intstr.FromInt32(8443) })
			adds = append(adds, obj{"protocol": "passthrough", "host": name + ".example", "target": name + ":80"})
		}
		got, _ := e.batch("", obj{"add": adds})
		equal(e, "the answers", got, "create create; ; ")
		e.wantCertificate("listening.example", "listening.example")
	})
}

func TestAProbeReachesEachAddress(t *testing.T) {
	inEachWay(t, setup{replicas: 1}, func(e *env) {
		live, dead := e.backend("app", sandbox.NewIP(), backendPort), must(sandbox.NewIPv6())(e)
		e.service("app", func(s *corev1.Service) { s.Spec.Selector = nil })
		for family, ip := range map[string]string{"IPv4": live.ip, "IPv6": dead} {
			e.apply(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: app-%s, labels: {kubernetes.io/service-name: app}}, addressType: %s,
  endpoints: [{addresses: [%q], conditions: {ready: true, serving: true}}], ports: [{name: http, port: %d}]}`, strings.ToLower(family), family, ip, backendPort)
		}
		e.add(to("/unprobed", "http://app")) // so that the replica has both addresses
		probed := obj{"path": "/app", "target": "http://app", "probe": obj{}}
		e.impatient().stalls(probed, "the backend is not up")
		for range 4 { // one probe each would meet the two addresses in turn
			equal(e, "the state", e.list("check=true&path=/app")[0].Status.State, route.Pending)
		}
		e.backend("app", dead, backendPort)
		e.add(probed)
	})
}

func TestAChangeOfDataIsOneWrite(t *testing.T) {
	inEachWay(t, setup{replicas: 1}, func(e *env) {
		f, proxy := e.proxied(nil)
		r := obj{"path": "/a", "target": e.pod("a").url, "stripPrefix": true, "probe": obj{}, "data": 1}
		first := f.add(r)
		proxy.take()
		r["data"] = 2
		second := f.add(r)
		equal(e, "writes", countWrites(withoutJournal(proxy.take())), 1)
		equal(e, "whether the revision is new", second.Status.Revision != first.Status.Revision, true)
		equal(e, "the data", string(f.get(first.ID).result().Data), "2")
		equal(e, "what a sweep repairs", len(f.sweep().Repaired), 0)
		e.wantServed("/a", "a")
		f.deletePath("/a").want(http.StatusNoContent)
		e.wantServed("/a", "")
	})
}

func TestAUsersRouteThatCameBeforeTheHubsGetsItsErrorPage(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	hub, ada := e.pod("hub"), e.pod("ada")
	user := func(name string) {
		e.chp(http.MethodPost, "/user/"+name, obj{"target": ada.url, "user": name, "jupyterhub": true}).want(http.StatusCreated)
	}
	user("ada")
	e.chpAddHub(hub.url).want(http.StatusCreated)
	equal(t, "whether it has the page once the Hub's route is added", e.list("path=/user/ada")[0].ErrorPage != nil, true)

	// This one has looked for the Hub's route before that is written, and is itself written after the Hub's add has ended.
	e.chp(http.MethodDelete, "/", nil).want(http.StatusNoContent)
	slow, proxy := e.proxied(nil)
	reached, release := proxy.hold(isWrite)
	adding := inBackground(func() response {
		return slow.chp(http.MethodPost, "/user/bob", obj{"target": ada.url, "user": "bob", "jupyterhub": true})
	})
	<-reached
	e.chpAddHub(hub.url).want(http.StatusCreated)
	release()
	adding().want(http.StatusCreated)
	equal(t, "keys", e.chpKeys(), "/|/user/ada|/user/bob")
	_ = ada.server.Close()
	for _, path := range []string{"/user/ada", "/user/bob"} {
		equal(t, "who answers for "+path, e.fetch(path).Header.Get(backendHeader), "hub")
	}
}

func TestAnAddAtTheQuotaIsSentAgainWithADeleteThatFailed(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	f, proxy := e.proxied(vars{"LIVEROUTE_CONFIG": e.file("tenants: {default: {maxRoutes: 1}}")})
	a := e.pod("a")
	f.add(to("/old", a.url))
	proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.Method == http.MethodPut {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		forward.ServeHTTP(w, r)
	})
	swap := obj{"delete": []obj{{"path": "/old"}}, "add": []obj{to("/new", a.url)}}
	got, _ := f.batch("", swap)
	equal(t, "the answers", got, "Unavailable; Unavailable; ")
	proxy.set(nil)
	got, _ = f.batch("", swap)
	equal(t, "the answers to the repeat", got, "create; delete; ")
}

func TestNoEntryHoldsUpAnother(t *testing.T) {
	// The timeout is so long that a batch which waited it out would fail the test.
	e := onTraefik3(t, setup{replicas: 1, vars: vars{"LIVEROUTE_TIMEOUT": "10m"}})
	a := e.pod("a")
	e.service("empty")
	terminating := "lr-" + e.add(to("/terminating", a.url)).ID
	must(e.cluster.Kubectl(e.Context(), "", "patch", "ingressroutes.traefik.io", terminating, "-n", e.ns, "--type=merge", "-p", `{"metadata":{"finalizers":["example.org/slow"]}}`))(e)
	e.remove(ingressRoutes, terminating)
	adds := []obj{to("/0", a.url), to("/terminating", a.url), to("/overtaken", "http://empty"), to("/3", a.url), to("/4", a.url)}
	answered := make(chan string, 1)
	go func() {
		got, _ := e.batch("", obj{"add": adds})
		answered <- got
	}()
	e.eventually(func() error { return is("routes to be overtaken", len(e.list("path=/overtaken")), 1) })
	e.deletePath("/overtaken").want(http.StatusNoContent)
	select {
	case got := <-answered:
		equal(t, "the answers", got, "create Unavailable Superseded create create; ; ")
	case <-time.After(time.Minute):
		t.Fatal("the batch still waits")
	}
}
