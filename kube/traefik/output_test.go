package traefik

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

func TestServiceNamesThatTraefikWouldConfuse(t *testing.T) {
	for _, tc := range []struct {
		namespace, services, other string
		refused                    bool
	}{
		{"team", "a-web b", "team-a", true},
		{"team", "b a--web", "team-a", true},
		{"team", "a-web", "team-a", false}, // a lone Service is no member
		{"team", "ab-web b", "team-a", false},
		{"team-a", "web b", "team", false}, // the shorter namespace gives way
	} {
		rev := &record.Revision{Route: route.Route{Protocol: route.HTTP, Namespace: tc.namespace}}
		for _, name := range strings.Fields(tc.services) {
			rev.Backends = append(rev.Backends, record.Backend{Service: name})
		}
		if err := new(Config).Validate(rev, record.Surroundings{OthersNamespaces: []string{tc.other}}); route.Is(err, route.Conflict) != tc.refused {
			t.Errorf("%+v: got %v", tc, err)
		}
	}
}

func TestErrorPageNeedsAClusterIP(t *testing.T) {
	for service, refused := range map[*corev1.Service]bool{
		{Spec: corev1.ServiceSpec{ClusterIP: "10.0.0.1"}}:                false,
		{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName}}: false,
		{Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}}:      true,
		nil: true,
	} {
		err := new(Config).Validate(&record.Revision{ErrorPage: &record.Backend{Service: "hub"}}, record.Surroundings{ErrorPageService: service})
		if strings.HasPrefix(fmt.Sprint(err), "errorPage.target") != refused {
			t.Errorf("%v: got %v", service, err)
		}
	}
}

func TestEntryPointsTLSHolds(t *testing.T) {
	const refused = "refused"
	type inherited = record.EntryPointTLS
	bare, secret := traefikv1.TLS{}, traefikv1.TLS{SecretName: "s"}
	named := func(options string) traefikv1.TLS {
		return traefikv1.TLS{Options: &traefikv1.TLSOptionRef{Name: options}}
	}
	one, two := []string{"mtls@file"}, []string{"a@file", "b@file"}
	for name, tc := range map[string]struct {
		class          traefikv1.TLS
		entryPoints    *inherited
		want, hostless string // the object's tls; hostless is the same unless it is set
	}{
		"nothing to lose":         {bare, nil, `{}`, ""},
		"a resolver":              {bare, &inherited{Everywhere: true, CertResolver: "acme"}, ``, ""},
		"options":                 {bare, &inherited{Everywhere: true, Options: one}, ``, refused},
		"different options":       {bare, &inherited{Everywhere: true, Options: two}, ``, refused},
		"one entry point is bare": {bare, &inherited{Options: one, CertResolver: "acme"}, `{"certResolver":"acme","options":{"name":"mtls@file"}}`, refused},
		"a Secret":                {secret, &inherited{Everywhere: true, Options: one, CertResolver: "acme"}, `{"options":{"name":"mtls@file"},"secretName":"s"}`, refused},
		"a Secret, two options":   {secret, &inherited{Everywhere: true, Options: two}, refused, refused},
		"the class's options":     {named("strict"), &inherited{Everywhere: true, Options: two, CertResolver: "acme"}, `{"certResolver":"acme","options":{"name":"strict"}}`, refused},
		"the default options":     {named("default"), &inherited{Everywhere: true, Options: one}, `{"options":{"name":"default"}}`, ""},
	} {
		for host, want := range map[string]string{"a.example": tc.want, "": map[bool]string{true: tc.want, false: refused}[tc.hostless == ""]} {
			r, got := route.Route{Protocol: route.HTTP, Host: host, Path: "/"}, refused
			rev := &record.Revision{Route: r, EntryPointTLS: tc.entryPoints, Backends: []record.Backend{{Service: "web"}}}
			config := &Config{EntryPoints: []string{"websecure"}, TLS: &tc.class}
			around := surroundings{approach: approach{config: config}}
			if tc.entryPoints != nil && tc.entryPoints.Options != nil {
				around.entryPoints = map[string]setup{"websecure": {tls: &api.TLS{Options: tc.entryPoints.Options[0]}}}
			}
			if checkTLSOptions(&tc.class, tc.entryPoints) == nil && around.place(rev).Harm == nil {
				got = tlsOf(config, &record.Record{ID: r.Identity().ID(), Active: rev})
			}
			if got != want {
				t.Errorf("%s, host %q: got %s, want %s", name, host, got, want)
			}
		}
	}
}

func tlsOf(config *Config, rec *record.Record) string {
	var parsed struct{ TLS map[string]any }
	spec, _ := config.Spec(rec)
	text, _ := json.Marshal(spec)
	if _ = json.Unmarshal(text, &parsed); parsed.TLS == nil {
		return ""
	}
	text, _ = json.Marshal(parsed.TLS)
	return string(text)
}

func TestWhichBackendsGetOneTry(t *testing.T) {
	pod := record.Backend{Pod: &kube.Pod{Name: "a"}, Scheme: "http"}
	for name, tc := range map[string]struct {
		protocol route.Protocol
		backends []record.Backend
		want     bool
	}{
		"a pod":                     {route.HTTP, []record.Backend{pod}, true},
		"one of several pods":       {route.HTTP, []record.Backend{pod, pod}, true},
		"a pod of format 3":         {route.HTTP, []record.Backend{{Pod: pod.Pod, IP: "192.0.2.1"}}, true},
		"a selector":                {route.HTTP, []record.Backend{{Selector: map[string]string{"app": "a"}, Scheme: "h2c"}}, true},
		"a Service":                 {route.HTTP, []record.Backend{{Service: "a"}}, true},
		"one of several, a Service": {route.HTTP, []record.Backend{{Service: "a", SharedTransport: "stale"}, pod}, false},
		"a cluster IP":              {route.HTTP, []record.Backend{{Service: "a", ClusterIP: true}}, false},
		"an address":                {route.HTTP, []record.Backend{{IP: "192.0.2.1"}}, false},
		"an outside name":           {route.HTTP, []record.Backend{{External: "a.example"}}, false},
		"https":                     {route.HTTP, []record.Backend{{Pod: pod.Pod, Scheme: "https"}}, false},
		"tcp":                       {route.TCP, []record.Backend{{Service: "a"}, pod}, true},
	} {
		rev := &record.Revision{Route: route.Route{Protocol: tc.protocol}, Backends: tc.backends}
		if fitDialing(rev, new(Config), true); (rev.Backends[0].SharedTransport != "") != tc.want {
			t.Errorf("%s has the transport %q", name, rev.Backends[0].SharedTransport)
		}
	}
}
