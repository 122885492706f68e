package gateway

import (
	"fmt"
	"strings"
	"testing"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"
)

func TestShadowOfSomeoneElsesRoute(t *testing.T) {
	state := State{Ref: Ref{Namespace: "ns", Name: "edge"}, Object: &gatewayv1.Gateway{Spec: gatewayv1.GatewaySpec{
		Listeners: []gatewayv1.Listener{{Name: "web", Port: 80, Protocol: gatewayv1.HTTPProtocolType}},
	}}}
	// object reads "host type path", and any more of a match.
	object := func(name, text string) (o *routeObject) {
		words := strings.SplitN(text+" ", " ", 4)
		manifest := fmt.Sprintf(`{metadata: {namespace: ns, name: %s}, spec: {parentRefs: [{name: edge}], hostnames: [%q], rules: [{matches: [{path: {type: %s, value: %q}, %s}]}]}}`,
			name, words[0], words[1], words[2], words[3])
		if err := yaml.Unmarshal([]byte(strings.Replace(manifest, `hostnames: ["-"], `, "", 1)), &o); err != nil {
			t.Fatal(err)
		}
		return o
	}
	const free, taken, untold, warned = "[] <nil>", "takes its request", "cannot be told", "no request can be derived"
	for _, tc := range [][3]string{ // a route, another, and the verdict
		{"a.x PathPrefix /app", "a.x PathPrefix /", free},
		{"a.x PathPrefix /app", "a.x PathPrefix /app/", taken},
		{"a.x PathPrefix /app", "a.x Exact /app", taken},
		{"a.x PathPrefix /app", "a.x PathPrefix /app/deep", free},
		{"a.x PathPrefix /app", "a.x PathPrefix /ap", free},
		{"a.x PathPrefix /app", "b.x Exact /app", free},
		{"a.x PathPrefix /app", "- PathPrefix /app", free},
		{"a.x PathPrefix /app", "- Exact /app", taken},
		{"*.x PathPrefix /app", "*.x PathPrefix /app method: GET", taken},
		{"a.x PathPrefix /app", "a.x PathPrefix /app method: POST", free},
		{"a.x PathPrefix /app", "a.x PathPrefix /app headers: [{name: k, value: v}]", free},
		{"a.x PathPrefix /app headers: [{name: k, value: v}]", "a.x PathPrefix /app", free},
		{"a.x PathPrefix /app headers: [{name: k, value: v}]", "a.x Exact /app headers: [{name: K, value: v}]", taken},
		{"a.x PathPrefix /app", "a.x RegularExpression /a.*", taken},
		{"a.x RegularExpression /a.*", "a.x PathPrefix /", untold},
		{"a.x RegularExpression /a.*", "b.x PathPrefix /", warned},
	} {
		own := object("own", tc[0])
		if got := fmt.Sprint(own.shadow(state, own.arrivals(state), []*routeObject{own, object("other", tc[1])})); !strings.Contains(got, tc[2]) {
			t.Errorf("%s beside %s: got %q, want %q", tc[0], tc[1], got, tc[2])
		}
	}
}

func TestEmptyListsOfARouteTakeAll(t *testing.T) {
	state := State{Ref: Ref{Namespace: "ns", Name: "edge"}, Object: &gatewayv1.Gateway{Spec: gatewayv1.GatewaySpec{
		Listeners: []gatewayv1.Listener{{Name: "web", Port: 80, Protocol: gatewayv1.HTTPProtocolType}},
	}}}
	var twins []*routeObject
	const spec = `spec: {parentRefs: [{name: edge}], hostnames: [], rules: [{matches: []}]}`
	if err := yaml.Unmarshal([]byte(`[{metadata: {namespace: ns, name: a}, `+spec+`}, {metadata: {namespace: ns, name: b}, `+spec+`}]`), &twins); err != nil {
		t.Fatal(err)
	}
	if _, err := twins[0].shadow(state, twins[0].arrivals(state), twins); err == nil {
		t.Error("a route's twin does not shadow it")
	}
}
