package settings

import (
	"fmt"
	"strings"
	"testing"
)

func TestTLSOptions(t *testing.T) {
	for value, want := range map[string]string{"mutual": "{mutual }", "edge/mutual": "{mutual edge}", "mutual@file": "{mutual@file }"} {
		s, err := load(map[string]string{"LIVEROUTE_TLS": "default", "LIVEROUTE_TLS_OPTIONS": value})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(*s.Classes[DefaultName].Edge.TLS.Options); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if _, err := load(map[string]string{"LIVEROUTE_TLS_OPTIONS": "mutual"}); !strings.Contains(fmt.Sprint(err), "needs LIVEROUTE_TLS") {
		t.Errorf("options without TLS gave %v", err)
	}
}

func TestOthersNamespaces(t *testing.T) {
	a, b := &Tenant{Namespaces: []string{"a", "shared"}}, &Tenant{Namespaces: []string{"shared", "b"}}
	if got := fmt.Sprint((&Class{Tenants: []*Tenant{a, b}}).OthersNamespaces(a)); got != "[b]" {
		t.Errorf("got %s", got)
	}
}
