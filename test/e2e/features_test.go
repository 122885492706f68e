package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// tlsPod starts an HTTPS backend on port 8443 with a certificate for a host, which it returns, and a pod for it.
func (e *env) tlsPod(name, host string) (b backend, certificate []byte) {
	certificate, key, err := stack.Certificate(host)
	e.ok(err)
	return e.podWithCertificate(name, certificate, key), certificate
}

func (e *env) podWithCertificate(name string, certificate, key []byte, edit ...func(*tls.Config)) backend {
	b := e.pod(name)
	e.serveTLS(b.ip+":8443", name, certificate, key, edit...)
	return b
}

func (e *env) serveTLS(address, name string, certificate, key []byte, edit ...func(*tls.Config)) {
	server := &http.Server{
		Handler: echo(name), ErrorLog: log.New(io.Discard, "", 0),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(certificate, key))(e)}},
	}
	for _, f := range edit {
		f(server.TLSConfig)
	}
	listener := must(stack.Listen(address))(e)
	go func() { _ = server.ServeTLS(listener, "", "") }()
	e.Cleanup(func() { _ = server.Close() })
}

// wantCertificate checks whose certificate each replica, asked once, shows for a server name.
func (e *env) wantCertificate(serverName, want string) {
	e.Helper()
	for _, t := range e.traefiks {
		dialer := tls.Dialer{Config: stack.ClientTLS(serverName)}
		conn := must(dialer.DialContext(e.Context(), "tcp", t.WebSecure))(e)
		equal(e, "certificate for "+serverName, conn.(*tls.Conn).ConnectionState().PeerCertificates[0].Subject.CommonName, want)
		_ = conn.Close()
	}
}

func TestPassthrough(t *testing.T) {
	onBothLines(t, setup{traefik: []string{"--providers.providersthrottleduration=2s"}}, func(e *env) {
		var result route.Result
		for _, name := range []string{"a", "b"} {
			b, _ := e.tlsPod(name, name+".backend")
			r := obj{"protocol": "passthrough", "host": "db.example", "target": "tls://" + b.ip + ":8443"}
			result = resultOf(e.T, e.send(events.TypeAdd, r).event(events.TypeReady))
			e.wantCertificate("db.example", name+".backend")
		}
		e.wantCertificate("other.example", "default.example")
		equal(e, "url", result.Status.URL, "tls://db.example:443")
		equal(e, "objects", e.kinds(), "IngressRouteTCP Service Endpoints")
		e.call(http.MethodDelete, "/v1/routes?protocol=passthrough&host=db.example", nil).want(http.StatusNoContent)
		e.wantCertificate("db.example", "default.example")
	})
}

func TestPassthroughAndHTTPSCannotShareAHost(t *testing.T) {
	onBothLines(t, setup{replicas: 1, vars: vars{"LIVEROUTE_ENTRYPOINTS": "websecure", "LIVEROUTE_TLS": "default"}}, func(e *env) {
		a := e.pod("a")
		sni := func(host string) obj { return obj{"protocol": "passthrough", "host": host, "target": a.ip + ":8443"} }
		e.add(obj{"host": "web.example", "path": "/a", "target": a.url})
		e.add(sni("db.example"))
		e.post(sni("web.example")).refused(route.Conflict, "both HTTPS and passthrough")
		e.post(obj{"host": "db.example", "target": a.url}).refused(route.Conflict, "would take all connections")

		e.service("a")
		e.apply("{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: theirs}, spec: {entryPoints: [websecure], tls: {}," +
			" routes: [{kind: Rule, match: 'Host(`theirs.example`)', services: [{name: a, port: 80}]}]}}")
		e.eventually(func() error {
			page, _ := stack.Fetch(e.Context(), "https://"+e.traefiks[0].WebSecure, "theirs.example")
			return is("their backend", page.Header.Get(backendHeader), "a")
		})
		e.impatient().stalls(sni("theirs.example"), "to an HTTPS router")
	})
}

func TestPrefixes(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		a := e.pod("a")
		e.add(obj{"path": "/spark/etl/", "target": a.url, "stripPrefix": true})
		contains(e, e.fetch("/spark/etl/jobs/?id=1").Body, " /jobs/?id=1\n", "X-Forwarded-Context: /spark/etl\r", "X-Forwarded-Prefix: /spark/etl\r")
		contains(e, e.fetch("/spark/etl/").Body, "HTTP/1.1 /\n")
		e.add(obj{"path": "/jörg b", "target": a.url, "stripPrefix": true})
		contains(e, e.fetch("/j%C3%B6rg%20b/x%20y").Body, " /x%20y\n", "X-Forwarded-Prefix: /j%C3%B6rg%20b\r")
		e.add(to("/docs", a.url+"/v2/"))
		contains(e, e.fetch("/docs/x").Body, " /v2/docs/x\n")
		e.add(obj{"path": "/docs", "target": a.url + "/v2/", "stripPrefix": true})
		contains(e, e.fetch("/docs/x").Body, " /v2/x\n")
		e.add(to("/docs", a.url))
		contains(e, e.fetch("/docs/x").Body, " /docs/x\n")
		e.add(obj{"path": "/a+b", "target": a.url, "index": "$1/", "probe": obj{}})
		equal(e, "the redirect", e.fetch("/a%2Bb/").Header.Get("Location"), "/a%2Bb/$1/")
		e.wantServed("/a+b/$1/", "a")
		equal(e, "Middlewares", len(e.objects(stack.TraefikResource("middlewares"))), 7)
	})
}

func TestBackendSchemesAndNames(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		a, certificate := e.tlsPod("a", "secure")
		e.add(to("/h2c", strings.Replace(a.url, "http", "h2c", 1)))
		contains(e, e.fetch("/h2c").Body, "a HTTP/2.0")

		e.apply(`{apiVersion: v1, kind: Secret, metadata: {name: ca}, stringData: {ca.crt: %q}}
---
{apiVersion: v1, kind: Service, metadata: {name: secure}, spec: {selector: {app: a}, ports: [{port: 443, targetPort: 8443}]}}`, certificate)
		probed := obj{"path": "/https", "target": "https://secure", "probe": obj{}}
		e.impatient().stalls(probed, "answered the probe with 500") // the certificate is not trusted
		e.startFunction(vars{"LIVEROUTE_BACKEND_CA_SECRET": "ca"}).add(probed)
		e.wantServed("/https", "a")

		domain := uniqueName("other")
		outside := e.backend("outside", sandbox.NewIP(), 80)
		e.ok(sandbox.AddName("db."+domain+".svc.cluster.local", outside.ip))
		allowed := vars{"LIVEROUTE_TARGET_DOMAINS": domain + ".svc.cluster.local"}
		e.impatient(allowed).stalls(to("/db", "http://db."+domain), "allowExternalNameServices")
		e.traefiks = e.startTraefiks(1, "--providers.kubernetescrd.allowexternalnameservices=true")
		e.publishReplicas(e.traefiks...)
		f := e.startFunction(allowed)
		for _, name := range []string{"db." + domain, "db." + domain + ".svc", "db." + domain + ".svc.cluster.local"} {
			f.add(to("/db", name))
			e.wantServed("/db", "outside")
		}
		f.post(to("/db", "db.not-"+domain)).refused(route.Forbidden)
	})
}

func TestProbe(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		impatient, late := e.impatient(), e.pod("late")
		_ = late.server.Close()
		r := obj{"host": "a.example", "path": "/app", "target": late.url, "probe": obj{"path": "/healthz"}}
		impatient.stalls(r, "502: the backend is not up")
		asked := make(chan string, 1000)
		e.serve(late.server.Address, func(w http.ResponseWriter, r *http.Request) {
			asked <- r.Host + r.URL.Path
			echo("late")(w, r)
		})
		e.add(r)
		equal(e, "the probe", <-asked, "a.example/app/healthz")

		e.pod("theirs")
		e.service("theirs")
		e.foreignRoute("shadow", "Host(`a.example`) && PathPrefix(`/app/healthz`)", "theirs")
		e.eventually(func() error { return e.serves("a.example/app/healthz", "theirs") })
		impatient.stalls(r, "from another router")
	})
}

// shares counts whom the first replica gives n requests for /app to.
func (e *env) shares(n int) string {
	counts := map[string]int{}
	for range n {
		counts[e.fetch("/app").Header.Get(backendHeader)]++
	}
	return fmt.Sprint(counts)
}

func TestWeightedDestinations(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		weights := func(blue, green int) obj {
			return obj{"path": "/app", "destinations": []obj{
				{"selector": obj{"app": "blue"}, "port": backendPort, "weight": blue},
				{"selector": obj{"app": "green"}, "port": fmt.Sprint(backendPort), "weight": green},
			}}
		}
		e.podIn(e.ns, "blue", "blue")
		e.add(weights(100, 0)) // green has no pod yet
		stop := e.steadyTraffic("/app", "blue", "green")
		e.impatient().stalls(weights(80, 20), "no ready endpoints")
		equal(e, "before the change applies", e.shares(10), "map[blue:10]")
		e.podIn(e.ns, "green", "green")
		for _, blue := range []int{80, 0, 30, 100, 50} {
			e.add(weights(blue, 100-blue))
			if blue%100 == 0 {
				equal(e, "shares", e.shares(20), map[int]string{0: "map[green:20]", 100: "map[blue:20]"}[blue])
			}
		}
		stop()

		// Without other traffic, Traefik's round robin is exact but for where a reload restarts it.
		e.add(weights(80, 20))
		var blue, green int
		must(fmt.Sscanf(e.shares(200), "map[blue:%d green:%d]", &blue, &green))(e)
		if blue+green != 200 || green < 34 || green > 46 {
			e.Errorf("80/20 split 200 requests as %d/%d", blue, green)
		}

		before := e.versions()
		whole := weights(1, 1)
		whole["destinations"] = append(whole["destinations"].([]obj), obj{"target": "http://db.other.svc", "weight": 1})
		e.post(whole).refused(route.Forbidden, "destinations[2].target")
		equal(e, "a sweep's work", fmt.Sprint(e.sweep()), fmt.Sprint(sweepReport{Complete: true, Checked: 1}))
		equal(e, "versions", e.versions(), before)

		e.add(obj{"path": "/app", "destinations": []obj{{"selector": obj{"app": "blue"}, "port": backendPort}, {"target": e.pod("fixed").url}}})
		e.podIn(e.ns, "blue-2", "blue")
		e.deletePod("blue")
		e.eventually(func() error { return is("shares", e.shares(10), "map[blue-2:5 fixed:5]") })
		e.deletePath("/app").want(http.StatusNoContent)
		e.awaitKinds("")
	})
}
