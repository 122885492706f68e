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

func TestConfirm(t *testing.T) {
	for _, tc := range []struct{ confirm, ports, want string }{
		{"", "", "auto map[]"},
		{" API\n", "", "api map[]"},
		{"traffic", "web=8000, websecure = 8443", "traffic map[web:8000 websecure:8443]"},
		{"traffic", "", "LIVEROUTE_ENTRYPOINT_PORTS: needed"},
		{"traffic", "web=http", "not a port"},
		{"probe", "", "not auto, api or traffic"},
	} {
		s, err := load(map[string]string{"LIVEROUTE_CONFIRM": tc.confirm, "LIVEROUTE_ENTRYPOINT_PORTS": tc.ports, "LIVEROUTE_TRAEFIK_SERVICE": "", "LIVEROUTE_TRAEFIK_API": "10.0.0.1"})
		if c := s.Classes[DefaultName]; !strings.Contains(fmt.Sprint(c.Confirm, " ", c.EntryPointPorts, " ", err), tc.want) {
			t.Errorf("%+v: got %s, %v, %v", tc, c.Confirm, c.EntryPointPorts, err)
		}
	}
}
