package settings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/kube/gateway"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik"
)

func TestTLSOptions(t *testing.T) {
	for value, want := range map[string]string{"mutual": "{mutual }", "edge/mutual": "{mutual edge}", "mutual@file": "{mutual@file }"} {
		s, err := load(map[string]string{"LIVEROUTE_TLS": "default", "LIVEROUTE_TLS_OPTIONS": value})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(*traefikOf(s.Classes[DefaultName]).TLS.Options); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if _, err := load(map[string]string{"LIVEROUTE_TLS_OPTIONS": "mutual"}); !strings.Contains(fmt.Sprint(err), "needs LIVEROUTE_TLS") {
		t.Errorf("options without TLS gave %v", err)
	}
}

func traefikOf(c *Class) *traefik.Config { return c.Renderer.Output.(*traefik.Config) }

func TestOthersNamespaces(t *testing.T) {
	a, b := &Tenant{Namespaces: []string{"a", "shared"}}, &Tenant{Namespaces: []string{"shared", "b"}}
	if got := fmt.Sprint((&Class{Tenants: []*Tenant{a, b}}).OthersNamespaces(a)); got != "[b]" {
		t.Errorf("got %s", got)
	}
}

func TestConfirm(t *testing.T) {
	for _, tc := range []struct{ confirm, ports, want string }{
		{"", "", "false map[]"},
		{" AUTO\n", "", "false map[] <nil>"},
		{"api", "", "api is no longer offered"},
		{"traffic", "web=8000, websecure = 8443", "true map[web:8000 websecure:8443]"},
		{"traffic", "", "LIVEROUTE_ENTRYPOINT_PORTS: needed"},
		{"traffic", "web=http", "not a port"},
		{"probe", "", "not auto or traffic"},
	} {
		s, err := load(map[string]string{"LIVEROUTE_CONFIRM": tc.confirm, "LIVEROUTE_ENTRYPOINT_PORTS": tc.ports, "LIVEROUTE_TRAEFIK_SERVICE": "", "LIVEROUTE_TRAEFIK_API": "10.0.0.1"})
		if c := traefikOf(s.Classes[DefaultName]); !strings.Contains(fmt.Sprint(c.ByTraffic, " ", c.EntryPointPorts, " ", err), tc.want) {
			t.Errorf("%+v: got %t, %v, %v", tc, c.ByTraffic, c.EntryPointPorts, err)
		}
	}
}

func TestGateway(t *testing.T) {
	for changed, want := range map[[2]string]string{
		{}: "edge/public, , edge/proxy, true",
		{"LIVEROUTE_GATEWAY", " edge/public/https\n"}: "edge/public, https,",
		{"LIVEROUTE_TLS", "off"}:                      "edge/public",
		{"LIVEROUTE_GATEWAY", "public"}:               "is not namespace/name or namespace/name/listener",
		{"LIVEROUTE_GATEWAY", "edge/public/"}:         "is not namespace/name or",
		{"LIVEROUTE_GATEWAY", ""}:                     "LIVEROUTE_GATEWAY_SERVICE: needs LIVEROUTE_GATEWAY too",
		{"LIVEROUTE_CONFIRM", "api"}:                  "api is no longer offered",
		{"LIVEROUTE_LOGIN_URL", "http://sso.login"}:   "LIVEROUTE_LOGIN_URL: cannot be used with a Gateway",
		{"LIVEROUTE_TLS", "default"}:                  "LIVEROUTE_TLS: cannot be used with a Gateway",
		{"LIVEROUTE_BACKEND_CLIENT_SECRET", "a"}:      "cannot be used with a Gateway",
	} {
		env := map[string]string{"LIVEROUTE_GATEWAY": "edge/public", "LIVEROUTE_GATEWAY_SERVICE": "edge/proxy"}
		env[changed[0]] = changed[1]
		s, err := load(env)
		got := fmt.Sprint(err)
		if c := s.Classes[DefaultName]; err == nil {
			ref := c.Renderer.Output.(*gateway.Config).Gateway
			got = fmt.Sprintf("%s, %s, %s/%s, %t", ref, ref.Listener, c.ServiceNamespace, c.ServiceName, s.Tenants[DefaultName].DaskWrite)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", changed, got, want)
		}
	}
}

func TestANamespaceHasOnlyItsTenantsOutputs(t *testing.T) {
	a, b := &Tenant{Namespaces: []string{"a", "both"}}, &Tenant{Namespaces: []string{"b", "both"}, Patterns: []string{"b-*"}}
	class := func(output int, t *Tenant) *Class {
		return &Class{Renderer: &record.Renderer{Output: bareOutputs()[output]}, Tenants: []*Tenant{t}}
	}
	s := &Settings{Classes: map[string]*Class{"old": class(0, a), "new": class(1, b)}}
	const traefik, gateway, both = `[""]`, `["gateway"]`, `["" "gateway"]`
	for scope, want := range map[string]string{"a": traefik, "b": gateway, "b-1": gateway, ByPattern: gateway, "both": both, "nobodys": both} {
		var names []string
		for _, kinds := range s.kindsIn(scope) {
			names = append(names, kinds.Name)
		}
		if got := fmt.Sprintf("%q", names); got != want {
			t.Errorf("%q: got %s, want %s", scope, got, want)
		}
	}
}

func TestLoginURL(t *testing.T) {
	for value, want := range map[string]string{
		" http://sso.login.svc/ ":               "http://sso.login.svc",
		"https://sso.example/oauth2/auth":       "https://sso.example",
		"none":                                  "",
		"sso.login.svc":                         "LIVEROUTE_LOGIN_URL: not an http or https URL without a query",
		"http://sso/oauth2/auth?allowed_groups": "LIVEROUTE_LOGIN_URL: not an http or https URL without a query",
		"http://ada:secret@sso":                 "LIVEROUTE_LOGIN_URL: it must have no user name, password or fragment, since it is written into each route",
	} {
		s, err := load(map[string]string{"LIVEROUTE_LOGIN_URL": value})
		got := fmt.Sprint(err)
		if err == nil {
			got = s.Classes[DefaultName].LoginURL
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", value, got, want)
		}
	}
}
