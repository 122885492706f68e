package gateway

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

var (
	edgeName = Ref{Namespace: "state", Name: "public"}
	renderer = &Config{Class: new(probe.Class), Gateway: edgeName}
	aPod     = record.Backend{IP: "192.0.2.7", Port: 8888, Scheme: "http", Weight: 1}
)

func revision(t *testing.T, r route.Route, backends ...record.Backend) *record.Revision {
	t.Helper()
	r.Target = "https://a:1"
	r, err := r.Normalize(route.Defaults{Namespace: "team", Class: "default"})
	if err != nil {
		t.Fatal(err)
	}
	if backends == nil {
		backends = []record.Backend{aPod}
	}
	rev, _ := new(record.Record).For(&record.Renderer{Output: renderer}).Next(&record.Revision{Route: r, Backends: backends}, record.ReuseNothing)
	return rev
}

func recordOf(active, staged *record.Revision) *record.Record {
	return (&record.Record{Namespace: "team", ID: active.Route.Identity().ID()}).For(&record.Renderer{Output: renderer}).With(active, staged)
}

func TestValidate(t *testing.T) {
	services := []*corev1.Service{
		{ObjectMeta: metav1.ObjectMeta{Name: "alias"}, Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName}},
		{ObjectMeta: metav1.ObjectMeta{Name: "grpc"}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{
			{Port: 80, Protocol: corev1.ProtocolTCP}, {Port: 81, Protocol: corev1.ProtocolTCP, AppProtocol: ptr.To(kube.H2C)},
		}}},
	}
	one := func(b record.Backend) []record.Backend { return []record.Backend{b} }
	label := strings.Repeat("a", 59) + "."
	for _, tc := range []struct {
		route    route.Route
		backends []record.Backend
		refusal  string
	}{
		{route.Route{Host: "a.example", Path: "/a+b@c", StripPrefix: true, Index: "/x", Probe: &route.Probe{}}, nil, ""},
		{route.Route{Path: "/jörg"}, slices.Repeat(one(aPod), 16), ""},
		{route.Route{}, slices.Repeat(one(aPod), 17), "destinations:"},
		{route.Route{Sticky: true}, nil, "sticky:"},
		{route.Route{Allow: &route.Allow{SignedIn: true}}, nil, "allow:"},
		{route.Route{ErrorPage: &route.ErrorPage{Target: "hub"}}, nil, "errorPage:"},
		{route.Route{}, one(record.Backend{External: "db.example"}), "db.example needs a Service of type ExternalName"},
		{route.Route{}, one(record.Backend{Service: "alias"}), "alias needs a Service of type ExternalName"},
		{route.Route{}, one(record.Backend{IP: aPod.IP, Scheme: "https"}), "BackendTLSPolicy"},
		{route.Route{}, one(record.Backend{Service: "grpc", Port: 80, Scheme: "h2c"}), "appProtocol"},
		{route.Route{}, one(record.Backend{Service: "grpc", Port: 81, Scheme: "h2c"}), ""},
		{route.Route{Host: "a_b.example"}, nil, "host:"},
		{route.Route{Host: "192.0.2.1"}, nil, "host:"},
		{route.Route{Host: strings.Repeat(label, 4) + "a"}, nil, ""},
		{route.Route{Host: strings.Repeat(label, 4) + "a", Protocol: route.Passthrough}, nil, "leave room"},
		{route.Route{Path: "/" + strings.Repeat("a", 1023)}, nil, ""},
		{route.Route{Path: "/" + strings.Repeat("+", 400)}, nil, "path:"},
		{route.Route{Path: "/jörg", StripPrefix: true}, nil, "stripPrefix:"},
		{route.Route{Path: "/a", Index: "/a b"}, nil, "index:"},
		{route.Route{Path: "/a", Probe: &route.Probe{Path: "/" + strings.Repeat("a", 1023)}}, nil, "probe:"},
		{route.Route{Path: "/a"}, one(record.Backend{IP: aPod.IP, Path: "/a%20b"}), "the target's path:"},
	} {
		err := renderer.Validate(revision(t, tc.route, tc.backends...), record.Surroundings{Services: services})
		if (err == nil) != (tc.refusal == "") || (err != nil && (!strings.Contains(err.Error(), tc.refusal) || !route.AsProblem(err).Lasting())) {
			t.Errorf("%.200v: got %v, want %q", fmt.Sprint(tc.route, tc.backends), err, tc.refusal)
		}
	}
}

func TestTwoRevisionsOfAnySizeFitInOneHTTPRoute(t *testing.T) {
	for n := 2; n <= mostBackends; n++ {
		r, backends := route.Route{Host: "a.example", Path: "/a", Index: "/b"}, slices.Repeat([]record.Backend{aPod}, n)
		rec := recordOf(revision(t, r, backends...), revision(t, r, backends...))
		rules, asked := renderer.spec(rec).Rules, 0
		for _, rule := range rules[1:] {
			asked += len(rule.BackendRefs)
		}
		if len(rules) > 16 || asked != 2*n {
			t.Errorf("%d destinations have %d rules, of which the trials reach %d", n, len(rules), asked)
		}
	}
}

func TestTheLiveRuleNeverMoves(t *testing.T) {
	for _, r := range []route.Route{{Path: "/a"}, {Path: "/a", Index: "/b", Probe: &route.Probe{}}, {Path: "/ö"}} {
		old, next := revision(t, r, slices.Repeat([]record.Backend{aPod}, 16)...), revision(t, r)
		for _, rec := range []*record.Record{recordOf(old, nil), recordOf(old, next), recordOf(next, nil)} {
			rules := renderer.spec(rec).Rules
			if live := rules[0]; *live.Matches[0].Path.Value != rec.Active.Route.Path || len(live.BackendRefs) != len(rec.Active.Backends) || *live.Timeouts.Request != "0s" {
				t.Errorf("the first rule is %+v", live)
			}
			if len(rules) > 5 {
				t.Errorf("on Traefik, %d rules without a host would outrank a route with a short one", len(rules))
			}
		}
	}
}

func TestATrialRuleKeepsTheLiveRulesPlace(t *testing.T) {
	rec := recordOf(revision(t, route.Route{Path: "/a", Index: "/b"}), nil)
	rec.Detached, rec.OnTrial = true, true
	onTrial := renderer.spec(rec)
	if len(onTrial.ParentRefs) != 1 || len(onTrial.Rules[0].BackendRefs) != 1 {
		t.Errorf("got %+v", onTrial)
	}
	for _, rule := range onTrial.Rules {
		if path := *rule.Matches[0].Path.Value; !strings.HasPrefix(path, probe.Prefix) {
			t.Errorf("it takes clients' requests for %s", path)
		}
	}
}

func TestAMarkerMatchesNothing(t *testing.T) {
	for _, r := range []route.Route{{}, {Protocol: route.Passthrough, Host: "db.example"}} {
		s := renderer.spec(recordOf(revision(t, r), nil).With(nil, nil))
		// Without any rule, or a match in it, the CRD would fill in one for all requests.
		if s.ParentRefs != nil || len(s.Rules) != 1 || (r.Protocol == "") != (len(s.Rules[0].Matches) == 1) || !strings.HasSuffix(string(s.Hostnames[0]), ".invalid") {
			t.Errorf("got %+v", s)
		}
	}
}

func TestPrefixMatches(t *testing.T) {
	for path, want := range map[string]string{
		"/":          "/",
		"/user/ada":  "/user/ada",
		"/a+b@c":     "/a+b@c /a%2Bb%40c /a%2Bb@c",
		"/a%21":      "/a%21 /a!",
		"/50%25":     "/50%25",
		"/j%C3%B6.+": "/j%C3%B6.+ /j%C3%B6.%2B",
	} {
		var got []string
		for _, m := range prefixMatches(path) {
			got = append(got, *m.Path.Value)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %s", path, got, want)
		}
	}
}

func TestAPathStaysTextInAPattern(t *testing.T) {
	for _, name := range []string{`a .*`, `(b|.*) `, `[^x] `, `\d $`, `^ {1,9}`} {
		re := regexp.MustCompile(pattern("/" + name))
		if text := re.String(); text[0] != '/' || strings.ContainsAny(text, " {};") {
			t.Errorf("NGINX Gateway Fabric would drop %s", text)
		}
		for path, want := range map[string]bool{"/" + name: true, "/" + url.PathEscape(name) + "/x": true, "/" + name + "x": false, "/a b": false, "/x/" + name: false, "/1 ": false} {
			if re.MatchString(path) != want {
				t.Errorf("whether %s matches %q is not %t", re, path, want)
			}
		}
	}
}

func TestIndexRedirectsToThePublicPort(t *testing.T) {
	for public, want := range map[string]string{"https://a.example": "https 0", "http://a.example:8080": "http 8080"} {
		u, _ := url.Parse(public)
		to := (&Config{Class: &probe.Class{PublicURL: u}}).toIndex(route.Route{Path: "/a", Index: "/lab"})
		if got := fmt.Sprint(value(to.Scheme), " ", value(to.Port)); got != want || *to.Path.ReplaceFullPath != "/a/lab" {
			t.Errorf("%s: got %s and %s", public, got, *to.Path.ReplaceFullPath)
		}
	}
}
