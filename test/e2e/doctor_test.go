package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/serving"
	"github.com/liveroute/liveroute/test/stack"
)

// diagnosis returns the doctor's findings, one a line. The throttle is found by
// timing, which a busy machine can upset, so it is left out.
func (f *function) diagnosis() string {
	f.t.Helper()
	var d route.Diagnosis
	f.call(http.MethodPost, "/v1/doctor", nil).want(http.StatusOK).decode(&d)
	var text strings.Builder
	for _, finding := range d.Findings {
		if finding.Check != "throttle" {
			fmt.Fprintf(&text, "%s %s: %s. %s\n", finding.Severity, finding.Check, finding.Detail, finding.Fix)
		}
	}
	return text.String()
}

func TestDoctorOnTraefik(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		a := e.pod("a")
		e.add(at("a.example", "/app", a.url))
		e.add(to("/user/ada", a.url))
		e.service("a")
		e.foreignRoute("harmless", "Host(`a.example`) && PathPrefix(`/app/admin`) || Host(`b.example`)", "a")
		e.eventually(func() error { return e.serves("b.example/", "a") })
		equal(e, "findings", e.diagnosis(), "")
		e.says(0, "doctor", "canary", "class default, 2 replicas: added in")
		equal(e, "routes after the canary", e.paths(), "/user/ada a.example/app")
		equal(e, "events", len(e.sink.Events()), 2)

		e.foreignRoute("greedy", "Host(`a.example`) && !PathPrefix(`/static/assets`)", "a")
		e.eventually(func() error { return e.serves("a.example/other", "a") })
		shadowed := e.startFunction(vars{"LIVEROUTE_PUBLIC_URL": "http://b.example"}).diagnosis()
		contains(e, shadowed, "warning shadowed: class default, route a.example/app: ", `the router "`+e.ns+"-greedy-", "warning shadowed: class default, route /user/ada: ", "-harmless-")
		contains(e, shadowed, "the canary is not ready")
		equal(e, "findings", strings.Count(shadowed, "\n"), 3)

		e.startFunction(vars{"LIVEROUTE_ENTRYPOINTS": "wep"}).says(1, "doctor", `no entry point "wep"`, "Fix: ", "web, websecure")
		with := func(flags ...string) *function {
			return e.startFunction(vars{"LIVEROUTE_TRAEFIK_API": apiList(e.startTraefiks(1, flags...)), "LIVEROUTE_TIMEOUT": "12s"})
		}
		contains(e, with("--entrypoints.web.http.redirections.entrypoint.to=websecure").diagnosis(), "error redirect", "LIVEROUTE_ENTRYPOINTS=websecure")
		contains(e, with("--providers.kubernetescrd.ingressclass=other").diagnosis(), "error canary", "ingress class")
		throttled := e.startFunction(vars{"LIVEROUTE_TRAEFIK_API": apiList(e.startTraefiks(1, "--providers.providersthrottleduration=2s"))})
		throttled.says(0, "doctor", "for each change that follows another", "providersThrottleDuration=0s")
		equal(e, "routes after a canary that failed", e.paths(), "/user/ada a.example/app")

		e.remove(stack.TraefikResource("tlsstores"), "default")
		e.eventually(func() error {
			return is("no default certificate", strings.Contains(e.diagnosis(), "warning default-certificate"), true)
		})
		e.traefiks[1].Kill()
		contains(e, e.diagnosis(), "error replicas", podName(e.traefiks[1]), "NetworkPolicy")
		e.publishReplicas()
		contains(e, e.diagnosis(), "error replicas", "no ready endpoints")
	})
}

func TestDoctorOnTheCluster(t *testing.T) {
	t.Parallel()
	c := ownCluster(t, must(serving.CRDs(t.Context()))(t)...)
	e := newEnv(t, traefik2, setup{race: true, cluster: c, replicas: 1, vars: vars{"K_SERVICE": "liveroute"}})
	contains(t, e.diagnosis(), "warning knative: ", "liveroute-self")

	e.ok(c.Grant(t.Context(), e.ns, e.ns, "liveroute-self"))
	service := ourService(t, "base")
	service.Namespace = e.ns
	e.apply("%s", encode(service))
	e.eventually(func() error { return is("findings for config/base", e.diagnosis(), "") })
	service.Labels, *service.Spec.Template.Spec.TimeoutSeconds = nil, 20
	e.apply("%s", encode(service))
	contains(t, e.diagnosis(), "warning knative-public", "visibility=cluster-local", "warning knative-timeout: Knative gives up after 20 s")

	must(c.Kubectl(t.Context(), "", "patch", "clusterrole", "liveroute-routes", "--type=json", "-p", `[{"op": "remove", "path": "/rules/2"}]`))(t)
	e.awaitRight(e.ns, "create", "services", false)
	contains(t, e.diagnosis(), "error rights", "create endpoints", "delete services", "liveroute-routes")
	must(c.Kubectl(t.Context(), "", "delete", "crd", "ingressrouteudps.traefik.io", "tlsoptions.traefik.containo.us"))(t)
	e.eventually(func() error { return is("findings about CRDs", strings.Count(e.diagnosis(), "error crds"), 2) })
	contains(t, e.diagnosis(), "lacks ingressrouteudps in traefik.io", "lacks tlsoptions in traefik.containo.us")
}
