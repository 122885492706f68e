package traefik

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

func TestPlace(t *testing.T) {
	web, secure := []string{"web"}, []string{"websecure"}
	plainTLS, strict := &api.TLS{}, &api.TLS{Options: "team-strict@kubernetescrd"}
	withTLS := setups{"websecure": {tls: plainTLS}}
	demanding := api.Table{{Rule: "Host(`a.io`)", Using: secure, TLS: strict}}
	passthrough := api.Table{{Rule: "HostSNI(`a.io`)", Using: secure, TLS: plainTLS}}
	renamed := api.Table{{Name: "websecure-conflicted-bank@file", Rule: "Host(`a.io`)", Using: secure, TLS: strict}}
	anyDepth := api.Table{{Rule: "HostSNI(`**.a.io`)", Using: secure, TLS: plainTLS}}
	redirect := api.Table{{Rule: "Host(`a.io`)", Priority: 1, Using: web, Service: "noop@internal"}}
	ownRoute := func(path string) api.Table {
		id := route.Identity{Protocol: route.HTTP, Host: "a.io", Path: path}.ID()
		return api.Table{{Rule: `Host("a.io") && (PathPrefix("` + path + `/")) /* liveroute default/` + id + ` r1 */`, Using: secure, TLS: strict}}
	}
	type traefik struct {
		entryPoints setups
		http, tcp   api.Table
	}
	for name, tc := range map[string]struct {
		host   string
		id     string
		vetted bool
		around traefik
		only   string
		harm   string
	}{
		"no neighbour":                  {host: "a.io", around: traefik{entryPoints: withTLS}},
		"a host's other options":        {host: "a.io", around: traefik{entryPoints: withTLS, http: demanding}, only: "web", harm: "other TLS options"},
		"a router that 3.8.3 renamed":   {host: "a.io", id: "r1", around: traefik{entryPoints: withTLS, http: renamed}, only: "web", harm: `router "bank@file" has`},
		"passthrough below a domain":    {host: "x.y.a.io", around: traefik{entryPoints: withTLS, tcp: anyDepth}, only: "web", harm: "all connections"},
		"and beside that domain":        {host: "a.io", around: traefik{entryPoints: withTLS, tcp: anyDepth}},
		"the same options":              {host: "a.io", around: traefik{entryPoints: setups{"websecure": {tls: strict}}, http: demanding}},
		"another host's options":        {host: "b.io", around: traefik{entryPoints: withTLS, http: demanding}},
		"a liveroute route's options":   {host: "a.io", around: traefik{entryPoints: withTLS, http: ownRoute("/admin")}, only: "web", harm: "other TLS options"},
		"its own former options":        {host: "a.io", around: traefik{entryPoints: withTLS, http: ownRoute("/docs")}},
		"a sweep that changes them all": {host: "a.io", id: "r1", around: traefik{entryPoints: withTLS, http: ownRoute("/admin")}},
		"an entry point without TLS":    {host: "a.io", around: traefik{http: demanding, tcp: passthrough}},
		"a passthrough host":            {host: "a.io", around: traefik{entryPoints: withTLS, tcp: passthrough}, only: "web", harm: "all connections"},
		"a neighbour that came later":   {host: "a.io", vetted: true, around: traefik{entryPoints: withTLS, http: demanding}},
		"no host under options":         {vetted: true, around: traefik{entryPoints: setups{"websecure": {tls: strict}}}, only: "web", harm: "host is required"},
		"an entry point's redirect":     {around: traefik{entryPoints: setups{"web": {redirectsTo: "websecure"}}}, only: "websecure"},
		"nothing but redirects":         {around: traefik{entryPoints: setups{"web": {redirectsTo: "x"}, "websecure": {redirectsTo: "x"}}}, harm: "only redirects"},
		"a router's redirect":           {host: "a.io", around: traefik{entryPoints: withTLS, http: redirect}, only: "websecure"},
		"a redirect for another's host": {host: "b.io", around: traefik{entryPoints: withTLS, http: redirect}},
	} {
		rev := &record.Revision{Route: route.Route{Protocol: route.HTTP, Namespace: "ours", Host: tc.host, Path: "/docs"}, ID: tc.id, Vetted: tc.vetted}
		around := surroundings{tcp: tc.around.tcp}
		around.sortOut(tc.around.http)
		around.entryPoints, around.config = tc.around.entryPoints, &Config{Class: &probe.Class{}, EntryPoints: []string{"web", "websecure"}}
		p := around.place(rev)
		if strings.Join(p.Only, " ") != tc.only || (p.Harm == nil) != (tc.harm == "") || !strings.Contains(fmt.Sprint(p.Harm), tc.harm) {
			t.Errorf("%s: got %v and %v, want %q and %q", name, p.Only, p.Harm, tc.only, tc.harm)
		}
	}
}

func TestRoutersOfObjects(t *testing.T) {
	for _, tc := range []struct {
		kind         kube.Resource
		object, want string
	}{
		{IngressRoutes, `{"spec": {"entryPoints": ["web"], "routes": [{"match": "Path(\"/\")", "priority": 7}]}}`, `Path("/") 7 [web] plain`},
		{IngressRoutes, `{"spec": {"tls": {}, "routes": [{"match": "m"}]}}`, `m 0 [] default`},
		{IngressRoutes, `{"metadata": {"namespace": "team"}, "spec": {"tls": {"options": {"name": "strict"}}, "routes": [{"match": "m"}]}}`, `m 0 [] team-strict`},
		{ingresses, `{"spec": {"tls": [{}], "rules": [{"host": "b.io"}, {"host": "a.io", "http": {"paths": [{"path": "/x"}]}}]}}`, `Host("a.io") && PathPrefix("/x") 0 [] plain`},
		{ingresses, `{"metadata": {"annotations": {"traefik.ingress.kubernetes.io/router.entrypoints": "web, websecure", "traefik.ingress.kubernetes.io/router.priority": "10",
			"traefik.ingress.kubernetes.io/router.tls.options": "team-strict@kubernetescrd"}}, "spec": {"rules": [{"host": "a.io", "http": {"paths": [{}]}}]}}`,
			`Host("a.io") 10 [web websecure] team-strict`},
		{httpRoutes, `{"spec": {"hostnames": ["a.io"], "rules": [{}]}}`, `Host("a.io") 6 [] plain`},
		{tlsRoutes, `{"spec": {"hostnames": ["a.io"]}}`, `HostSNI("a.io") 6 [] default`},
	} {
		var o routeObject
		if err := json.Unmarshal([]byte(tc.object), &o); err != nil {
			t.Fatal(err)
		}
		var got string
		for _, r := range o.routers(tc.kind) {
			tls := "plain"
			if r.TLS != nil {
				tls = optionsOf(r.TLS)
			}
			got += fmt.Sprintf("%s %d %v %s", r.Rule, r.Priority, r.Using, tls)
		}
		if got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.object, got, tc.want)
		}
	}
}

func TestObjectsOfAnotherProxy(t *testing.T) {
	const nginx, inner = `{"metadata": {"annotations": {"kubernetes.io/ingress.class": "nginx"}}}`, `{"spec": {"ingressClassName": "inner"}}`
	for _, tc := range []struct {
		kind         kube.Resource
		object, ours string
		want         bool
	}{
		{IngressRoutes, `{}`, "", false},
		{IngressRoutes, `{}`, "traefik", false},
		{IngressRoutes, `{}`, "inner", true},
		{IngressRoutes, inner, "inner", false},
		{IngressRouteTCPs, nginx, "", true},
		{ingresses, nginx, "", false},
		{tlsRoutes, `{}`, "inner", false},
		{tlsRoutes, `{"status": {"parents": [{"controllerName": "traefik.io/gateway-controller"}]}}`, "", false},
		{tlsRoutes, `{"status": {"parents": [{"controllerName": "example.org/other"}]}}`, "", true},
	} {
		var o routeObject
		if err := json.Unmarshal([]byte(tc.object), &o); err != nil || o.isAnothers(tc.kind, tc.ours) != tc.want {
			t.Errorf("%s %s for the class %q: want %t (%v)", tc.kind.Kind, tc.object, tc.ours, tc.want, err)
		}
	}
}
