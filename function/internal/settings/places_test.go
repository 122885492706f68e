package settings

import (
	"fmt"
	"strings"
	"testing"
)

func TestPlaceOf(t *testing.T) {
	s, err := loadFile(t, `
tenants:
  prod: {serviceAccounts: a/prod, namespaces: ["jhub-*", jhub, jhub-extra, "*-lab"]}
  staging: {serviceAccounts: a/staging, namespaces: [jhub-staging, "jhub-staging-*"]}
  dask: {serviceAccounts: a/dask, namespaces: [dask, "dask-*"]}
  rest: {serviceAccounts: a/rest, namespaces: [rest, "*"]}`)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintf("%s %q", s.Tenants["prod"].Defaults().Namespace, Scopes(s.Tenants["prod"])); got != `jhub ["" "jhub" "jhub-extra"]` {
		t.Errorf("the default namespace and the scopes are %s", got)
	}
	for namespace, want := range map[string]string{
		"jhub":             "prod by jhub",
		"jhub-ada":         "prod by jhub-*",
		"jhub-extra":       "prod by jhub-extra",
		"physics-lab":      "prod by *-lab",
		"jhub-staging":     "staging by jhub-staging",
		"jhub-staging-ada": "staging by jhub-staging-*",
		"jhubx":            "rest by *",
		"dask-lab":         "", // neither pattern is the narrower
		"kube-system":      "",
		"own":              "",
		"traefik":          "",
	} {
		var got []string
		for name, tenant := range s.Tenants {
			if place := tenant.PlaceOf(namespace); place != "" {
				got = append(got, name+" by "+place)
			}
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %q", namespace, got, want)
		}
	}
}

func TestPatternsAreRefused(t *testing.T) {
	for namespaces, want := range map[string]string{
		`"jhub-*"`:          "needs one namespace that is not a pattern",
		`[a, "jhub-[a-z]"]`: "nor a pattern such as jhub-*",
		`[a, "^jhub-.*$"]`:  "nor a pattern such as jhub-*",
		`[a, "b-*"]`:        "shares the pattern b-* with a",
	} {
		_, err := loadFile(t, "tenants: {a: {tokenFile: $A, namespaces: [b, 'b-*']}, b: {tokenFile: $B, namespaces: "+namespaces+"}}")
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %q", namespaces, err, want)
		}
	}
	if _, err := load(map[string]string{"LIVEROUTE_NAMESPACE": "jhub-*"}); !strings.Contains(fmt.Sprint(err), "LIVEROUTE_CONFIG") {
		t.Errorf("a pattern without the file gave %v", err)
	}
}
