package gateway

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

func TestWhatIsRefusedBeforeAWrite(t *testing.T) {
	traefik, nginx := implementation{controller: "traefik.io/gateway-controller"}, implementation{controller: "gateway.nginx.org/nginx-gateway-controller"}
	onlyRewrites := implementation{declared: []gatewayv1.SupportedFeature{{Name: "HTTPRoute"}, {Name: pathRewrite}}}
	overH2C := record.Backend{IP: aPod.IP, Scheme: "h2c"}
	for _, c := range []struct {
		on      implementation
		route   route.Route
		backend record.Backend
		refusal string
	}{
		{onlyRewrites, route.Route{Path: "/jörg"}, aPod, ""},
		{onlyRewrites, route.Route{Path: "/a", StripPrefix: true}, aPod, ""},
		{onlyRewrites, route.Route{Path: "/a", Index: "/b"}, aPod, "index: this Gateway does not support HTTPRoutePathRedirect"},
		{onlyRewrites, route.Route{}, overH2C, "h2c:"},
		{implementation{}, route.Route{Path: "/a", Index: "/b"}, overH2C, ""},
		{nginx, route.Route{}, overH2C, "h2c:"},
		{nginx, route.Route{Path: "/a+b", StripPrefix: true}, aPod, "stripPrefix: this Gateway may take the path"},
		{implementation{}, route.Route{Path: "/a+b"}, record.Backend{IP: aPod.IP, Path: "/v2"}, "the target's path:"},
		{nginx, route.Route{Path: "/a+b", Probe: &route.Probe{}}, aPod, ""},
		{traefik, route.Route{Path: "/a+b", StripPrefix: true}, aPod, ""},
	} {
		wantFault(t, c.on.refuse(revision(t, c.route, c.backend)), c.refusal)
	}
	if traefik.lingerTime() != 0 || nginx.lingerTime() == 0 || (implementation{}).lingerTime() == 0 {
		t.Error("only Traefik is known to have no old workers")
	}
}

func TestWhichServiceIsTheGateways(t *testing.T) {
	on := func(port int) *corev1.Service {
		return parse[corev1.Service](t, fmt.Sprintf("{metadata: {name: on-%d}, spec: {ports: [{port: %[1]d}]}}", port))
	}
	for _, c := range []struct {
		labelled    []*corev1.Service
		want, fault string
	}{
		{nil, "", "has 0 Services with the label"},
		{[]*corev1.Service{on(8080)}, "on-8080", ""},
		{[]*corev1.Service{on(9090), on(80)}, "on-80", ""},
		{[]*corev1.Service{on(80), on(80)}, "", "LIVEROUTE_GATEWAY_SERVICE"},
	} {
		service, err := edgeWith(t, plainListener, "").chooseService(c.labelled)
		if wantFault(t, err, c.fault); value(service).Name != c.want {
			t.Errorf("got %q, want %q", value(service).Name, c.want)
		}
	}
}

func TestEveryConditionIsPassedOn(t *testing.T) {
	o := parse[routeObject](t, `{metadata: {namespace: state}, status: {parents: [{parentRef: {name: public}, conditions: [
  {type: Accepted, status: "True", reason: Accepted}, {type: example.org/Programmed, status: "True", reason: Programmed}, {type: PartiallyInvalid, status: "False"},
  {type: BackendsAvailable, status: "False", reason: EndpointsNotFound}, {type: RouteRulesOverlap, status: "True", reason: Overlap, message: with a/b}]}]}}`)
	const want = "[BackendsAvailable is False, with the reason EndpointsNotFound RouteRulesOverlap is True, with the reason Overlap: with a/b]"
	if got := fmt.Sprint(o.verdict(edgeName).remarks); got != want {
		t.Errorf("got %s", got)
	}
}

// With the public host, it would hide the route / that has none.
func TestARouteIsGivenAHostOnlyWhereThePathDecidesFirst(t *testing.T) {
	site := neighbourhood{indexOf(parse[neighbour](t, `{metadata: {namespace: shop, name: site},
  spec: {parentRefs: [{name: public, namespace: state}], hostnames: [shop.example], rules: [{matches: [{path: {type: PathPrefix, value: /}}]}]}}`))}
	for controller, want := range map[string]string{"traefik.io/gateway-controller": "hub.example", "": "hub.example", "gateway.nginx.org/nginx-gateway-controller": ""} {
		state := edgeWith(t, plainListener, "")
		state.controller = controller
		if _, got := site.place(state, revision(t, route.Route{Path: "/user/ada"}), probe.Client{Host: "hub.example"}, true); got != want {
			t.Errorf("%s: got %q", controller, got)
		}
	}
}

func TestWhoseRequestsANewRouteTakes(t *testing.T) {
	state := edgeWith(t, plainListener, "")
	for _, c := range []struct {
		gateway, hostnames, path, host string
		onTraefik, onOthers            bool
	}{
		{"public", "", "/", "", true, true},
		{"public", "hub.example", "/user/", "hub.example", true, true},
		{"public", "", "/", "hub.example", true, false},
		{"public", "'*.example'", "/", "hub.example", true, false},
		{"public", "shop.example", "/", "", true, true},
		{"public", "shop.example", "/", "hub.example", false, false},
		{"public", "", "/use", "", false, false},
		{"public", "", "/user/ada/lab", "", false, false},
		{"other", "", "/", "", false, false},
	} {
		around := neighbourhood{indexOf(parse[neighbour](t, fmt.Sprintf(`{metadata: {namespace: shop, name: site},
  spec: {parentRefs: [{name: %s, namespace: state}], hostnames: [%s], rules: [{matches: [{path: {type: PathPrefix, value: %s}}]}]}}`, c.gateway, c.hostnames, c.path)))}
		for controller, want := range map[string]bool{"traefik.io/gateway-controller": c.onTraefik, "gateway.nginx.org/nginx-gateway-controller": c.onOthers} {
			if state.controller = controller; around.serves(state, revision(t, route.Route{Host: c.host, Path: "/user/ada"})) != want {
				t.Errorf("%+v is not so for %s", c, controller)
			}
		}
	}
}

func TestOurRouteWithoutAHostIsNoOnesSite(t *testing.T) {
	state := edgeWith(t, `{name: web, protocol: HTTP, port: 80, hostname: "*.example", allowedRoutes: {namespaces: {from: All}}}`, "")
	for name, want := range map[string]string{recordOf(revision(t, route.Route{Path: "/"}), nil).Name(): "", "site": "hub.example"} {
		around := neighbourhood{indexOf(parse[neighbour](t, `{metadata: {namespace: hub, name: `+name+`},
  spec: {parentRefs: [{name: public, namespace: state}], rules: [{matches: [{path: {type: PathPrefix, value: /}}]}]}}`))}
		if _, got := around.place(state, revision(t, route.Route{Path: "/user/ada"}), probe.Client{Host: "hub.example"}, true); got != want {
			t.Errorf("below %s, the route keeps to %q", name, got)
		}
	}
}
