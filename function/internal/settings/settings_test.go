package settings

import (
	"maps"
	"strings"
	"testing"
)

func load(overrides map[string]string) (*Settings, error) {
	env := map[string]string{"LIVEROUTE_TOKEN": "a, b\n", "LIVEROUTE_TRAEFIK_SERVICE": "traefik/traefik"}
	maps.Copy(env, overrides)
	return Load(env, "own")
}

func TestDefaults(t *testing.T) {
	s, err := load(map[string]string{"K_CE_OVERRIDES": "", "K_SERVICE": "routes", "LIVEROUTE_TARGET_DOMAINS": "Example.org, *.svc.local"})
	if err != nil {
		t.Fatal(err)
	}
	tenant := s.Tenants[DefaultName]
	if s.Author.Source != "/liveroute/own/routes" || tenant.Defaults().Namespace != "own" || tenant.Sink != nil {
		t.Errorf("got %+v and %+v", s, tenant)
	}
	for token, want := range map[string]bool{"a": true, "b": true, "": false, "a, b": false} {
		if tenant.Tokens.Has(token) != want {
			t.Errorf("token %q: want %t", token, want)
		}
	}
	for name, want := range map[string]bool{"example.org": true, "a.example.org": true, "badexample.org": false, "svc.local": false, "a.svc.local": true} {
		if tenant.AllowsName(name) != want {
			t.Errorf("name %q: want %t", name, want)
		}
	}
}

func TestTLS(t *testing.T) {
	for value, want := range map[string][2]string{"default": {}, "secret:hub-tls": {"hub-tls", ""}, "resolver:acme": {"", "acme"}} {
		s, err := load(map[string]string{"LIVEROUTE_TLS": value})
		if err != nil {
			t.Fatal(err)
		}
		if tls := traefikOf(s.Classes[DefaultName]).TLS; [2]string{tls.SecretName, tls.CertResolver} != want {
			t.Errorf("%s: got %+v", value, tls)
		}
	}
}

func TestMistakesNameTheVariable(t *testing.T) {
	for name, value := range map[string]string{
		"LIVEROUTE_TOKEN":            " , ",
		"LIVEROUTE_TRAEFIK_SERVICE":  "traefik",
		"LIVEROUTE_TRAEFIK_API":      "http://also:8080",
		"LIVEROUTE_TRAEFIK_API_PORT": "80800",
		"LIVEROUTE_TIMEOUT":          "25",
		"LIVEROUTE_TLS":              "true",
		"LIVEROUTE_LABELS":           "app.kubernetes.io/managed-by=helm",
		"LIVEROUTE_TARGET_CIDRS":     "10.0.0.0/33",
		"LIVEROUTE_TARGET_DOMAINS":   "*",
		"LIVEROUTE_PUBLIC_URL":       "hub.example.org",
		"LIVEROUTE_NAMESPACE":        "Team_A",
		"LIVEROUTE_ALLOW_ANONYMOUS":  "perhaps",
		"K_SINK":                     "broker",
		"K_CE_OVERRIDES":             `{"extensions": {"no good": "x"}}`,
	} {
		if _, err := load(map[string]string{name: value}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s=%s: got %v", name, value, err)
		}
	}
}
