package traefik

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// The routers are as Traefik 3.8.3 lists them.
func TestAmongGeneratedRouters(t *testing.T) {
	on := []string{"websecure"}
	listener := func(rule string, priority int64, children ...string) api.Table {
		all := api.Table{{Name: "listener@kubernetesgateway", Rule: rule, Priority: priority, Using: on, TLS: &api.TLS{Options: "listener"}}}
		for _, child := range children {
			all = append(all, &api.Router{Name: "child@kubernetesgateway", Rule: child, Priority: 100, ParentRefs: []string{all[0].Name}})
		}
		return all.WithChildren()
	}
	nginx := func(path string) *api.Router {
		rule := fmt.Sprintf(`Host("a.io") && (Path(%q) || PathPrefix(%q))`, path, path+"/")
		return &api.Router{Name: "shop@kubernetesingressnginx", Rule: rule, Using: on, TLS: &api.TLS{Options: "a-io"}}
	}
	const site, deeper = `Host("b.io") && PathPrefix("/")`, `Host("a.io") && (Path("/api") || PathPrefix("/api/"))`
	for name, tc := range map[string]struct {
		route, public string
		table         api.Table
		// want has the priority, the host that it keeps to, the options that it takes on, and its first exception.
		want string
	}{
		"the root, beside a site":      {"/", "", listener(`Host("*")`, 9, site), `0 HostRegexp("^b\\.io$")`},
		"and beside a path":            {"/", "", listener(`Host("*")`, 9, deeper), `0 HostRegexp("^a\\.io$")`},
		"and a path of any host":       {"/", "", listener(`Host("*")`, 9, `Path("/up")`), `0 Path("/up")`},
		"with a public URL":            {"/", "hub.io", listener(`Host("*")`, 9, site), "0 hub.io"},
		"whose root is a child's":      {"/", "b.io", listener(`Host("*")`, 9, site), "8 b.io listener@kubernetesgateway"},
		"below a wildcard":             {"/user/ada", "hub.example.org", listener(`Host("**.example.org")`, 20, site), "23 hub.example.org"},
		"a host, above a deeper path":  {"a.io/", "", listener(`Host("*")`, 9, deeper), `0 listener@kubernetesgateway Path("/api")`},
		"a host that no child has":     {"c.io/", "", listener(`Host("*") && !(Host("**.example.org"))`, 36, deeper), "50"},
		"below a shallower path":       {"a.io/shop/v2", "", api.Table{nginx("/shop")}, "56 a-io@kubernetesingressnginx"},
		"but not the same one":         {"a.io/shop", "", api.Table{nginx("/shop")}, "0 a-io@kubernetesingressnginx"},
		"a neighbour of the same path": {"c.io/", "", append(listener(`Host("*") && !(Host("**.example.org"))`, 36, deeper), &api.Router{Rule: `Host("c.io")`, Priority: 40, Using: on}), "0"},
		"a parent that someone wrote":  {"/", "hub.io", api.Table{{Name: "a@kubernetescrd", Rule: `PathPrefix("/api")`, Using: on, IsParent: true}}, "4"},
		"a negated host":               {"a.io/", "", api.Table{{Rule: `!Host("a.io") && Path("/x")`, Using: on, TLS: &api.TLS{Options: "strict"}}}, "0"},
	} {
		host, path, _ := strings.Cut(tc.route, "/")
		rev := &record.Revision{Route: route.Route{Protocol: route.HTTP, Host: host, Path: "/" + path}}
		config := &Config{Class: &probe.Class{}, EntryPoints: on}
		if tc.public != "" {
			config.PublicURL = &url.URL{Scheme: "https", Host: tc.public}
		}
		s := surroundings{approach: approach{entryPoints: setups{"websecure": {tls: &api.TLS{}}}, config: config}, http: tc.table}
		s.fitIn(rev, func(string) bool { return true })
		err := s.fit(rev, tc.table)
		got := strings.Join(strings.Fields(fmt.Sprintln(rev.Priority, rev.Hostname, rev.HostOptions, append(rev.Except, "")[0])), " ")
		if got != tc.want || err != nil {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, tc.want)
		}
	}
}

func TestOnlyAProvidersOwnOptionsAreTakenOn(t *testing.T) {
	for router, options := range map[string]string{"a@kubernetes": "team-mutual@kubernetescrd", "b@kubernetes": "mutual", "c@kubernetesingressnginx": "mutual@file"} {
		if got := generatedOptions(&api.Router{Name: router, TLS: &api.TLS{Options: options}}); got != "" {
			t.Errorf("%s with %s: got %s", router, options, got)
		}
	}
}

func TestALaterNeighbourTakesNoRouteOffAnEntryPoint(t *testing.T) {
	config := &Config{Class: &probe.Class{}, EntryPoints: []string{"web", "websecure"}}
	s := surroundings{approach: approach{entryPoints: setups{"websecure": {tls: &api.TLS{}}}, config: config}}
	s.sortOut(api.Table{{Name: "shop@kubernetesingressnginx", Rule: `Host("a.io") && Path("/shop")`, Using: []string{"websecure"}, TLS: &api.TLS{Options: "a-io"}}})
	const theirs = "a-io@kubernetesingressnginx"
	for name, tc := range map[string]struct {
		rev  record.Revision
		open bool
		want string
	}{
		"a new route":                        {record.Revision{}, true, theirs},
		"under the operator's own options":   {record.Revision{}, false, ""},
		"one that came first":                {record.Revision{Vetted: true}, true, ""},
		"one that has them, without a probe": {record.Revision{Vetted: true, HostOptions: theirs}, false, theirs},
	} {
		tc.rev.Route = route.Route{Protocol: route.HTTP, Host: "a.io", Path: "/app"}
		if s.fitIn(&tc.rev, func(string) bool { return tc.open }); tc.rev.HostOptions != tc.want {
			t.Errorf("%s: got %q, want %q", name, tc.rev.HostOptions, tc.want)
		}
	}
}

func TestTooManyExceptions(t *testing.T) {
	config := &Config{Class: &probe.Class{}, EntryPoints: []string{"web"}}
	s := surroundings{approach: approach{config: config}}
	for i := range mostExceptions {
		s.http = append(s.http, &api.Router{Rule: fmt.Sprintf(`Host("%d.io")`, i), Priority: 5, Using: config.EntryPoints})
	}
	r := route.Route{Protocol: route.HTTP, Path: "/app"}
	if err := s.fit(&record.Revision{Route: r}, s.http); !route.Is(err, route.Conflict) {
		t.Errorf("a new route: got %v", err)
	}
	vetted := &record.Revision{Route: r, ID: "r1", Vetted: true, Except: []string{`HostRegexp("^0\\.io$")`}}
	if err := s.fit(vetted, s.http); err != nil || vetted.Harm != "" || len(vetted.Except) != 1 {
		t.Errorf("one that came first: got %v, %q and %d exceptions", err, vetted.Harm, len(vetted.Except))
	}
}
