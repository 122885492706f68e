package traefik

import (
	"fmt"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

func TestShadowOfSomeoneElsesRule(t *testing.T) {
	const free, taken, untold, warned = "free", "something else takes", "cannot be told", "no other router comes before it"
	for _, tc := range [][3]string{ // a rule, one that outranks it, and the verdict
		{"Host(`a`) && PathPrefix(`/x`)", "Host(`a`)", taken},
		{"Host(`a`) && PathPrefix(`/x`)", "Host(`a`) && PathPrefix(`/x`)", taken},
		{"Host(`a`) && PathPrefix(`/x`)", "Host(`a`) && PathPrefix(`/x/y`)", free},
		{"Host(`a`) && PathPrefix(`/x`)", "Host(`b`)", free},
		{"Host(`a`) || Host(`b`)", "Host(`b`)", taken},
		{"Host(`a`, `b`)", "Host(`b`)", taken},
		{"Host(`*.a`)", "HostRegexp(`.+`)", taken},
		{"PathPrefix(`/x`)", "Host(`public`)", taken},
		{"Host(`a`) && !PathPrefix(`/x`)", "PathPrefix(`/x`)", free},
		{"Host(`a`) && Method(`POST`)", "Method(`GET`)", free},
		{"Host(`a`) && Method(`POST`)", "Method(`POST`)", taken},
		{"Host(`a`)", "Header(`k`, `v`)", free},
		{"Host(`a`) && Header(`k`, `v`)", "Header(`k`, `w`)", free},
		{"Host(`a`) && Header(`k`, `v`)", "Headers(`k`, `v`)", taken},
		{"Host(`a`) && Query(`k`, `v`)", "Query(`k`, `v`)", taken},
		{"Host(`a`) && PathRegexp(`^/[0-9]+`)", "Host(`b`)", warned},
		{"Host(`a`) && PathRegexp(`^/[0-9]+`)", "Host(`a`) && Path(`/1`)", untold},
		{"Host(`a`) && ClientIP(`10.0.0.0/8`)", "PathPrefix(`/x`)", untold},
		{"Host(`a`) || HostRegexp(`^b[0-9]$`)", "Host(`b1`)", untold},
		{"HostRegexp(`^b[0-9]$`)", "Host(`c`)", warned},
		{"Host(`a`) && Path(`/u/{id:[0-9]+}`)", "Host(`b`)", warned},
		{"HostRegexp(`^[a-z0-9-\\.]+\\.x-y\\.org$`)", "Host(`a.x-y.org`)", free},
		{"HostRegexp(`^[a-z0-9-\\.]+\\.x-y\\.org$`)", "PathPrefix(`/`)", taken},
		{"Host(`a`)", "Host(`a`) && ClientIP(`0.0.0.0/0`)", "may take"},
		{"Host(`a`)", "Host(`b`) && ClientIP(`0.0.0.0/0`)", free},
		{"Host(`a`) && Header(`k`, `v`)", "HeaderRegexp(`k`, `.*`)", "may take"},
		{"Host(`a`)", "HeaderRegexp(`k`, `.+`)", free},
		{strings.Repeat("(Path(`/a`) || Path(`/b`)) && ", 40) + "Host(`a`)", "Host(`a`)", untold},
	} {
		own := &api.Router{Rule: tc[0], Priority: 5, Using: []string{"web"}}
		warning, err := shadowOf(own, api.Table{own}, api.Table{{Rule: tc[1], Priority: 5, Using: own.Using}}, nil, false, "public")
		if got := fmt.Sprint(warning, err); !strings.Contains(got, tc[2]) && (tc[2] != free || got != "[] <nil>") {
			t.Errorf("%.80s behind %s: got %q, want %q", tc[0], tc[1], got, tc[2])
		}
	}
}

func TestARedirectShadowsOnlyARouteWithNoOtherEntryPoint(t *testing.T) {
	redirect := api.Table{{Name: "web-to-websecure@internal", Rule: "HostRegexp(`^.+$`)", Priority: 1 << 30, Using: []string{"web"}, Service: "noop@internal"}}
	for using, shadowed := range map[string]bool{"web": true, "web websecure": false} {
		own := &api.Router{Rule: "Host(`a`)", Using: strings.Fields(using)}
		if _, err := shadowOf(own, api.Table{own}, redirect, nil, false, "public"); (err != nil) != shadowed {
			t.Errorf("on %s: %v", using, err)
		}
	}
}

func TestTraefiksOwnPagesDoNotRefuseAPattern(t *testing.T) {
	own := &api.Router{Rule: "PathRegexp(`^/[0-9]+`)", Using: []string{"metrics"}}
	pages := api.Table{{Name: "prometheus@internal", Rule: "PathPrefix(`/metrics`)", Priority: 1 << 30, Using: own.Using, Service: "prometheus@internal"}}
	if warnings, err := shadowOf(own, api.Table{own}, pages, nil, false, "public"); err != nil || len(warnings) != 1 {
		t.Errorf("got %q, %v", warnings, err)
	}
}

func TestRouterNamesOfAnObject(t *testing.T) {
	const hash = "-0123456789abcdef0123@kubernetescrd"
	for kind, names := range map[kube.Resource]map[string]bool{
		IngressRoutes: {
			"team-shop-v1" + hash: true, "websecure-team-shop-v1" + hash: true, "team_shop.v1_0@kubernetescrd": true,
			"team-shop-v1-2" + hash: false, "other-team-shop-v1" + hash: false, "team_shop.v1-2_0@kubernetescrd": false,
		},
		{Kind: "HTTPRoute"}: {"httproute-team-shop-v1-gw-a-b-ep-web-0-1f@kubernetesgateway": true, "httproute-team-shop-v1-2-gw-a-b-ep-web-0-1f@kubernetesgateway": false},
	} {
		o := &anyObject{kind: kind}
		o.Namespace, o.Name = "team", "shop.v1"
		for name, want := range names {
			if o.routerNames()(&api.Router{Name: name, Using: []string{"websecure"}}) != want {
				t.Errorf("%s: want %t", name, want)
			}
		}
	}
}
