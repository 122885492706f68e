package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/test/stack"
)

// From 3.8 on, Traefik makes other routers of these neighbours. What clients meet must stay the same.

func TestAmongAGatewaysRoutes(t *testing.T) {
	const long = "a-rather-long-name.example.org"
	for name, settings := range map[string]vars{"any host": nil, "a public URL": {"LIVEROUTE_PUBLIC_URL": "http://hub.example.org"}} {
		t.Run(name, func(t *testing.T) {
			e := onTraefik3(t, setup{replicas: 1, neighbours: true, vars: settings})
			e.theirs()
			e.gateway(webListener + `, {name: wild, protocol: HTTP, port: 8000, hostname: "*.example.org"}`)
			anyHost := httpRoute("status", "", "/status")
			e.moveIn(httpRoute("site", long, "/"), httpRoute("api", "b.example", "/api"), httpRoute("shop", "c.example", "/shop/cart"), anyHost)
			hub := e.pod("hub")
			for _, r := range []obj{to("/", hub.url), to("/user/ada", e.pod("ada").url), at("c.example", "/shop", hub.url)} {
				e.add(r)
			}
			for path, want := range map[string]string{
				long + "/": "theirs", long + "/user/ada": "theirs", "b.example/api": "theirs", "c.example/shop/cart": "theirs", "c.example/shop": "hub", "c.example/status": "theirs",
			} {
				e.wantServed(path, want)
			}
			host := map[bool]string{true: "hub.example.org"}[settings != nil]
			e.wantServed(host+"/", "hub")
			e.wantServed(host+"/user/ada", "ada")
			e.wantServed(host+"/status", "theirs")
			equal(t, "a sweep's work", len(e.sweep().Repaired), 0)
		})
	}
}

func TestBesideAnHTTPSListener(t *testing.T) {
	settings := vars{"LIVEROUTE_ENTRYPOINTS": "websecure", "LIVEROUTE_PUBLIC_URL": "https://hub.example.org"}
	e := onTraefik3(t, setup{replicas: 1, neighbours: true, vars: settings, traefik: []string{"--entrypoints.websecure.http.tls=true"}})
	e.theirs()
	e.siteSecret("*.example.org")
	e.gateway(`{name: https, protocol: HTTPS, port: 8443, hostname: "*.example.org", tls: {certificateRefs: [{name: site}]}}`)
	e.moveIn(httpRoute("api", "a.example.org", "/api"), httpRoute("status", "hub.example.org", "/status"))
	app := e.pod("app")
	for _, r := range []obj{at("a.example.org", "/app", app.url), at("b.example.org", "/app", app.url), to("/app", app.url)} {
		e.add(r)
	}
	for host, paths := range map[string][2]string{"a.example.org": {"/app", "/api"}, "b.example.org": {"/app"}, "hub.example.org": {"/app", "/status"}} {
		if e.wantOverTLS(host, paths[0], "app"); paths[1] != "" {
			e.wantOverTLS(host, paths[1], "theirs")
		}
	}
}

func TestBelowAnIngressNGINXPath(t *testing.T) {
	t.Parallel()
	ns := uniqueName("test")
	flags := []string{"--providers.kubernetesingressnginx.watchnamespace=" + ns, "--providers.kubernetesingressnginx.watchingresswithoutclass=true"}
	e := newEnv(t, traefik3, setup{replicas: 1, namespace: ns, traefik: flags})
	e.theirs()
	e.siteSecret("shop.example.org")
	nginx := func(name, path string) neighbour {
		return neighbour{name, fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s, annotations: {nginx.ingress.kubernetes.io/ssl-redirect: "false"}},
  spec: {tls: [{hosts: [shop.example.org], secretName: site}],
    rules: [{host: shop.example.org, http: {paths: [{path: %s, pathType: Prefix, backend: {service: {name: theirs, port: {number: 80}}}}]}}]}}`, name, path)}
	}
	e.moveIn(nginx("shop", "/shop"), nginx("deepest", "/shop/v2/x"))
	v2, cart := e.pod("v2"), e.pod("cart")
	secure := e.startFunction(vars{"LIVEROUTE_ENTRYPOINTS": "websecure", "LIVEROUTE_TLS": "default"})
	e.add(at("shop.example.org", "/shop/v2/c", cart.url))
	e.add(at("shop.example.org", "/shop/v2", v2.url))
	secure.add(at("shop.example.org", "/shop/secure", v2.url))
	for path, want := range map[string]string{"/shop": "theirs", "/shop/v2": "v2", "/shop/v2/c": "cart", "/shop/v2/x": "theirs"} {
		e.wantServed("shop.example.org"+path, want)
	}
	e.wantOverTLS("shop.example.org", "/shop/secure", "v2")
	e.wantOverTLS("shop.example.org", "/shop", "theirs")
}

// listenersAreRouters reports whether Traefik has made a parent router of a Gateway's listener.
func (e *env) listenersAreRouters() bool {
	return strings.Contains(must(stack.Fetch(e.Context(), "http://"+e.traefiks[0].API+"/api/http/routers", ""))(e).Body, `"parentRefs"`)
}

func (e *env) siteSecret(host string) {
	certificate, key, err := stack.Certificate(host)
	e.ok(err)
	e.apply(`{apiVersion: v1, kind: Secret, type: kubernetes.io/tls, metadata: {name: site}, stringData: {tls.crt: %q, tls.key: %q}}`, certificate, key)
}

func (e *env) wantOverTLS(host, path, name string) {
	e.Helper()
	page := must(stack.Fetch(e.Context(), "https://"+e.traefiks[0].WebSecure+path, host))(e)
	equal(e, fmt.Sprintf("the backend of %s%s (%s)", host, path, page), page.Header.Get(backendHeader), name)
}
