package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// What else than a neighbour can stand between a route and its client's page.

func TestWhatTraefikMakesOfAService(t *testing.T) {
	onBothLines(t, setup{replicas: 1, traefik: []string{"--providers.kubernetescrd.allowemptyservices=true"}}, func(e *env) {
		a := e.pod("a")
		e.service("a", func(s *corev1.Service) {
			s.Spec.Ports = slices.Insert(s.Spec.Ports, 0, corev1.ServicePort{Name: "quic", Protocol: corev1.ProtocolUDP, Port: 80})
		})
		v6 := e.backend("a", must(sandbox.NewIPv6())(e), backendPort)
		slice := func(service, family, addresses, conditions string) {
			e.apply(`{apiVersion: v1, kind: Service, metadata: {name: %[1]s}, spec: {clusterIP: None, ports: [{name: http, port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s-%[5]s, labels: {kubernetes.io/service-name: %[1]s}}, addressType: %[2]s,
 ports: [{name: http, port: 8888}], endpoints: [{addresses: [%[3]s], conditions: {%[4]s}}]}`, service, family, addresses, conditions, strings.ToLower(family))
		}
		slice("both-families", "IPv4", a.ip, "ready: true")
		slice("both-families", "IPv6", fmt.Sprintf("%q", v6.ip), "ready: true")
		slice("two-addresses", "IPv4", a.ip+","+e.backend("a", sandbox.NewIP(), backendPort).ip, "ready: true")
		slice("no-conditions", "IPv4", a.ip, "")
		slice("terminating", "IPv4", a.ip, "ready: true, serving: true, terminating: true")
		slice("not-serving", "IPv4", a.ip, "ready: true, serving: false")
		served := []string{"a", "svc/a:http"}
		if e.line.Version == traefik3.Version { // 2.11 reads no slices
			served = append(served, "both-families", "two-addresses", "no-conditions")
		}
		for way, settings := range map[string]vars{"auto": nil, "traffic": byTraffic} {
			f, impatient := e.startFunction(settings), e.impatient(settings)
			for i, target := range served {
				path := fmt.Sprint("/", way, i)
				f.add(to(path, target))
				e.wantServed(path, "a")
				e.wantServed(path, "a")
			}
			impatient.allStall(stall{route: to("/"+way+"/terminating", "terminating")}, stall{route: to("/"+way+"/not-serving", "not-serving")})
		}
	})
}

func TestEscapeThatAnEntryPointDenies(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, traefik: []string{"--entrypoints.web.http.encodedcharacters.allowencodedbackslash=false"}})
	a := e.pod("a")
	for way, settings := range ways {
		f := e.startFunction(settings)
		f.chpAdd("/"+way+"/corp%5Cada", a.url).want(http.StatusCreated)
		f.pending(idOf("", "/"+way+"/corp%5Cada"), "400", "allowEncodedBackSlash")
		e.wantServed(f.add(to("/"+way+"/a;b", a.url)).Status.URL, "a")
	}
	e.post(to("/user/corp%5Cada", a.url)).refused(route.NotConfirmed, "allowEncodedBackSlash")
	equal(t, "what a client meets", e.fetch("/user/corp%5Cada").Status, http.StatusBadRequest)
	equal(t, "route.ready events", len(e.sink.Events(events.TypeReady)), len(ways))
}

func TestURLOpensThePage(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		a := e.pod("a")
		for _, tc := range []struct {
			route     obj
			url, page string
		}{
			{obj{"path": "/ray/", "stripPrefix": true}, "/ray/", "/ray/"},
			{obj{"path": "/ray", "index": "/"}, "/ray/", "/ray/"},
			{obj{"path": "/ray", "index": "/jobs/", "stripPrefix": true}, "/ray", "/ray/jobs/"},
		} {
			tc.route["target"] = a.url
			result := e.add(tc.route)
			equal(e, "url and index", result.Status.URL+" /ray"+result.Index, tc.url+" "+tc.page)
			e.wantServed(tc.page, "a")
			equal(e, "where the bare path leads", e.fetch("/ray?tab=a%20b&x").Header.Get("Location"), tc.page+"?tab=a%20b&x")
			equal(e, "the revision, when the result is added again", e.add(result).Status.Revision, result.Status.Revision)
		}
		// Without a final slash or an index, the bare path is the backend's: its clients may not follow a redirect.
		equal(e, "url", e.add(obj{"path": "/api", "stripPrefix": true, "target": a.url}).Status.URL, "/api/")
		e.wantServed("/api", "a")
	})
}

func TestMissingCertificate(t *testing.T) {
	onBothLines(t, setup{replicas: 1, vars: vars{"LIVEROUTE_ENTRYPOINTS": "websecure", "LIVEROUTE_TLS": "secret:site"}}, func(e *env) {
		r := at("a.example", "/", e.pod("a").url)
		for _, f := range []*function{e.startFunction(byTraffic), e.function} {
			contains(e, fmt.Sprint(f.add(r).Status.Warnings), "a.example is served with the certificate", "Secret "+e.ns+"/site")
			contains(e, f.diagnosis(), "warning certificate", "a.example")
		}
		certificate, key, err := stack.Certificate("a.example")
		e.ok(err)
		e.apply(`{apiVersion: v1, kind: Secret, metadata: {name: site}, stringData: {tls.crt: %q, tls.key: %q}}`, certificate, key)
		e.eventually(func() error { return is("warnings", len(e.add(r).Status.Warnings), 0) })
		equal(e, "findings", e.diagnosis(), "")
	})
}

func TestDeadBackendNeverGetsTheTraffic(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		a, b, dead := e.pod("a"), e.pod("b"), e.pod("dead")
		_ = dead.server.Close()
		probed := func(path string, targets ...string) obj {
			r := obj{"path": path, "probe": obj{}, "destinations": []obj{{"target": targets[0], "weight": 99}}}
			for _, target := range targets[1:] {
				r["destinations"] = append(r["destinations"].([]obj), obj{"target": target, "weight": 1})
			}
			return r
		}
		for way, settings := range map[string]vars{"auto": nil, "traffic": byTraffic} {
			f, one, two := e.startFunction(settings), "/one/"+way, "/two/"+way
			contains(e, f.add(probed(one, a.url)).Status.ConfirmedBy.String(), "probe")
			f.add(probed(two, a.url))
			stopOne, stopTwo := e.trafficEvery(20*time.Millisecond, one, "a", "b"), e.trafficEvery(20*time.Millisecond, two, "a", "b")
			down := []string{"502", "the backend is not up"}
			impatient := e.impatient(settings)
			// An instance's first add may spend its time on learning the entry points.
			e.eventually(func() error { return is("status", impatient.post(to("/first/"+way, a.url)).status/100, 2) })
			impatient.allStall(stall{probed(one, dead.url), down}, stall{probed(two, b.url, dead.url), append(down, dead.ip)}, stall{probed("/new/"+way, b.url, dead.url), down})
			e.wantServed(two, "a")
			f.add(probed(one, b.url))
			e.wantServed(one, "b")
			stopOne()
			stopTwo()
		}
	})
}
