package gateway

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

func parse[T any](t *testing.T, text string) (out *T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &out); err != nil {
		t.Fatal(err)
	}
	return out
}

func edgeWith(t *testing.T, listeners, ports string) State {
	e := *parse[State](t, `{Object: {spec: {listeners: [`+listeners+`]}, status: {addresses: [{value: "2001:db8::1"}]}}, Service: {spec: {ports: [`+ports+`]}}}`)
	e.Ref = edgeName
	return e
}

const (
	plainListener  = `{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}`
	secureListener = `{name: https, protocol: HTTPS, port: 443, hostname: "*.example.org", allowedRoutes: {namespaces: {from: All}}}`
	shopListener   = `{name: shop, protocol: HTTPS, port: 443, hostname: shop.example.org}`
)

func TestWhichListenersAreAsked(t *testing.T) {
	e := edgeWith(t, strings.Join([]string{plainListener, secureListener, shopListener,
		`{name: internal, protocol: HTTPS, port: 9443, hostname: "*.example.org", allowedRoutes: {namespaces: {from: Selector}}}`,
		`{name: private, protocol: HTTPS, port: 443, hostname: private.example}`,
		`{name: grpc, protocol: HTTP, port: 81, allowedRoutes: {kinds: [{kind: GRPCRoute}]}}`,
		`{name: ends, protocol: TLS, port: 444, tls: {mode: Terminate}}`, `{name: passes, protocol: TLS, port: 445, tls: {mode: Passthrough}}`}, ","), "")
	for _, tc := range []struct {
		protocol  route.Protocol
		namespace string
		client    probe.Client
		want      string
	}{
		{route.HTTP, "team", probe.Client{Host: "a.example.org"}, "http"},
		{route.HTTP, "team", probe.Client{Host: "a.b.example.org", HTTPS: true}, "https"},
		{route.HTTP, "team", probe.Client{Host: "example.org", HTTPS: true}, "http"},
		{route.HTTP, "team", probe.Client{Host: "a.example.org", HTTPS: true, Port: "9443"}, "internal"},
		{route.HTTP, "team", probe.Client{Host: "a.example.org", HTTPS: true, Port: "1"}, "https internal"},
		{route.HTTP, "team", probe.Client{Host: "private.example", HTTPS: true}, ""},
		{route.HTTP, "state", probe.Client{Host: "shop.example.org", HTTPS: true}, "shop"},
		{route.Passthrough, "state", probe.Client{Host: "db.example.org"}, "passes"},
		{route.Passthrough, "team", probe.Client{Host: "db.example.org"}, ""},
	} {
		var got []string
		for _, l := range e.arrivals(route.Route{Protocol: tc.protocol, Namespace: tc.namespace}, tc.client) {
			got = append(got, string(l.Name))
		}
		if strings.Join(got, " ") != tc.want {
			t.Errorf("%+v: got %v", tc, got)
		}
	}
}

func TestWhereARouteIsReached(t *testing.T) {
	for _, tc := range []struct{ listeners, ports, host, want string }{
		{plainListener + "," + secureListener, "", "a.example.org", "https://a.example.org"},
		{plainListener + "," + secureListener, "", "", "http://[2001:db8::1]"},
		{plainListener, "{name: http, port: 8080}", "a.example", "http://a.example:8080"},
		{`{name: web, protocol: HTTP, port: 8000, allowedRoutes: {namespaces: {from: All}}}`, "{name: a, port: 80, targetPort: 8000}", "a.example", "http://a.example"},
		{strings.Replace(secureListener, "*", "shop", 1), "", "", "https://shop.example.org"},
		{plainListener + "," + shopListener, "", "shop.example.org", "http://shop.example.org"},
		{plainListener + "," + secureListener, "{name: http, port: 80}", "a.example.org", "http://a.example.org"},
	} {
		if got := edgeWith(t, tc.listeners, tc.ports).base(route.Route{Protocol: route.HTTP, Namespace: "team", Host: tc.host}); got.String() != tc.want {
			t.Errorf("%+v: got %s", tc, &got)
		}
	}
}

func TestAListenersPortOnAReplica(t *testing.T) {
	pod := probe.Replica{IP: "192.0.2.9", Ports: map[string]int{"http": 8000, "https-443": 10443}}
	e := edgeWith(t, plainListener+","+secureListener+`, {name: own, protocol: HTTP, port: 9000}`, "{name: https-443, port: 443}")
	for i, want := range []string{"192.0.2.9:8000", "192.0.2.9:10443", "192.0.2.9:9000"} {
		if got := e.Port(pod, e.Listeners(route.HTTP, "")[i]).Address; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func inTeams(namespace string) bool { return strings.HasPrefix(namespace, "team") }

func TestRivalry(t *testing.T) {
	const parent, refused = `parentRefs: [{name: public, namespace: state}]`, `status: {parents: [{parentRef: {name: public, namespace: state}, conditions: [{type: Accepted, status: "False"}]}]}`
	app := func(match string) string {
		return `rules: [{matches: [{path: {type: PathPrefix, value: /app/}` + match + `}]}]`
	}
	e := edgeWith(t, plainListener, "")
	ours := renderer.wanted(revision(t, route.Route{Host: "a.example", Path: "/app"}, record.Backend{Service: "a-web", Port: 80}))
	for theirs, want := range map[string]string{
		`spec: {` + parent + `, hostnames: [b.example, a.example], ` + app("") + `}`:                                     "the same requests",
		`spec: {` + parent + `, hostnames: ["*.example"], ` + app("") + `}`:                                              "the same requests",
		`spec: {` + parent + `, hostnames: ["*.example", bc.example], ` + app("") + `}`:                                  "the same requests",
		`spec: {` + parent + `, ` + strings.TrimSuffix(app(""), "]") + strings.Repeat(", {}", len("a.example")+1) + `]}`: "the same requests",
		`spec: {` + parent + `, hostnames: [b.example], ` + app("") + `}`:                                                "",
		`spec: {` + parent + `, ` + app("") + `}`:                                                                        "",
		`spec: {` + parent + `, hostnames: [a.example], ` + app(", method: POST") + `}`:                                  "",
		`spec: {` + parent + `, hostnames: [a.example], ` + app("") + `}, ` + refused:                                    "",
		`spec: {parentRefs: [{name: public}], hostnames: [a.example], ` + app("") + `}`:                                  "",
		`spec: {parentRefs: [{name: public, namespace: state, port: 81}], hostnames: [a.example], ` + app("") + `}`:      "",
		`spec: {` + parent + `, rules: [{matches: [{}], backendRefs: [{name: web, port: 80}]}]}`:                         "run together",
		`spec: {` + parent + `, rules: [{matches: [{}], backendRefs: [{name: a-web, namespace: team, port: 80}]}]}`:      "",
	} {
		around := neighbourhood{indexOf(parse[neighbour](t, `{metadata: {namespace: team-a, name: theirs}, `+theirs+`}`))}
		err := around.rivalry(e, e.Listeners(route.HTTP, ""), "a.example", ours, inTeams)
		if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v, want %q", theirs, err, want)
		}
	}
}

func TestOnlyTheStoredRouteExcusesATie(t *testing.T) {
	e := edgeWith(t, plainListener, "")
	ours := renderer.wanted(revision(t, route.Route{Host: "a.example", Path: "/app"}, record.Backend{Service: "web", Port: 80}))
	tying := func(namespace, name, gateway string) *neighbour {
		return parse[neighbour](t, `{metadata: {namespace: `+namespace+`, name: `+name+`}, spec: {parentRefs: [{name: `+gateway+`, namespace: state}],
  hostnames: [a.example], rules: [{matches: [{path: {type: PathPrefix, value: /app}}]}]}}`)
	}
	rival, stored := tying("other", "theirs", "public"), tying(ours.Metadata.Namespace, ours.Metadata.Name, "public")
	moving, unrelated := tying("team-b", ours.Metadata.Name, "public"), tying("other", ours.Metadata.Name, "private")
	withdrawn, hostless := tying(ours.Metadata.Namespace, ours.Metadata.Name, "none"), tying(ours.Metadata.Namespace, ours.Metadata.Name, "public")
	hostless.Spec.Hostnames = nil
	for name, c := range map[string]struct {
		around        []*neighbour
		before, after bool
	}{
		"the stored route":                       {[]*neighbour{stored}, false, false},
		"a rival that came later":                {[]*neighbour{stored, rival}, false, true},
		"a copy in another namespace":            {[]*neighbour{moving}, false, true},
		"another installation's copy":            {[]*neighbour{tying("other", ours.Metadata.Name, "public")}, true, true},
		"a rival of a withdrawn route":           {[]*neighbour{withdrawn, rival}, true, true},
		"a rival of one that gains its host":     {[]*neighbour{hostless, rival}, true, true},
		"a rival, and that copy":                 {[]*neighbour{moving, rival}, true, true},
		"a rival, and a copy on another Gateway": {[]*neighbour{unrelated, rival}, true, true},
	} {
		for beforeWrite, want := range map[bool]bool{true: c.before, false: c.after} {
			mayMoveFrom := map[bool]func(string) bool{true: inTeams}[beforeWrite]
			err := neighbourhood{indexOf(c.around...)}.rivalry(e, e.Listeners(route.HTTP, ""), "a.example", ours, mayMoveFrom)
			if (err != nil) != want {
				t.Errorf("%s, before the write %t: got %v", name, beforeWrite, err)
			}
		}
	}
}

func TestOnlyCurrentConditionsOfOurGatewayCount(t *testing.T) {
	for parent, want := range map[string]bool{
		`{parentRef: {name: public}, conditions: [{type: Accepted, status: "False", reason: NotAllowedByListeners, observedGeneration: 2}]}`: true,
		`{parentRef: {name: public}, conditions: [{type: Accepted, status: "False", reason: NotAllowedByListeners, observedGeneration: 1}]}`: false,
		`{parentRef: {name: public}, conditions: [{type: Accepted, status: "False", reason: Pending, observedGeneration: 2}]}`:               false,
		`{parentRef: {name: other}, conditions: [{type: Accepted, status: "False", reason: NotAllowedByListeners, observedGeneration: 2}]}`:  false,
	} {
		o := parse[routeObject](t, `{metadata: {namespace: state, generation: 2}, status: {parents: [`+parent+`]}}`)
		if refused := o.verdict(edgeName).refusal != nil; refused != want {
			t.Errorf("%s: got %t", parent, refused)
		}
	}
}
