package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
)

// What becomes of a change that got a 503, and whose caller never came back.

func TestStuckChangeKeepsNoDeadAddress(t *testing.T) {
	// This Traefik takes no ExternalName Service, and an ownerless change frees the route from its pod.
	e := onTraefik3(t, setup{replicas: 1, vars: vars{"LIVEROUTE_TARGET_DOMAINS": "db.example"}})
	dead, alive, impatient := e.pod("dead"), e.pod("alive"), e.impatient()
	whole := e.add(to("/whole", dead.url)).ID
	partly := e.add(obj{"path": "/partly", "destinations": []obj{{"target": dead.url}, {"target": alive.url}}}).ID
	for _, path := range []string{"/whole", "/partly"} {
		impatient.stalls(to(path, "db.example"), "allowExternalNameServices")
	}
	e.deletePod("dead")
	e.eventually(func() error { return e.givesTo("/whole", "") })

	report := e.sweep()
	equal(t, "removed and repaired", sorted(report.Removed...)+sorted(report.Repaired...), sorted(whole)+sorted(partly))
	e.wantServed("/whole", "")
	e.wantServed("/partly", "alive")
	e.wantServed("/partly", "alive")
	equal(t, "objects", e.kinds(), oneRoute)
}

func TestChangesThatNeverGoLiveDoNotPileUp(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, vars: vars{"LIVEROUTE_TARGET_DOMAINS": "db.example"}})
	e.add(to("/live", e.pod("old").url))
	f := e.impatient(vars{"LIVEROUTE_TIMEOUT": "1s"})
	for i := range 4 {
		for _, path := range []string{"/live", "/never"} {
			target := fmt.Sprint(path[1:], i, ".db.example")
			e.eventually(func() error {
				f.post(to(path, target)).want(http.StatusServiceUnavailable)
				return is("its Service is there", strings.Contains(fmt.Sprint(e.objects(services)), target), true)
			})
		}
		if n := len(e.objects(services)); n > 4 {
			t.Fatalf("%d Services for two routes, each with one change", n)
		}
	}
	e.wantServed("/live", "old")

	// As under a ResourceQuota that is used up, the corrected change must make room first.
	f, proxy := e.proxied(nil)
	quota := len(e.objects(services))
	proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.Method == http.MethodPost && writes("services")(r) && len(e.objects(services)) >= quota {
			w.WriteHeader(http.StatusForbidden)
		} else {
			forward.ServeHTTP(w, r)
		}
	})
	for _, path := range []string{"/never", "/live"} {
		f.add(to(path, e.pod("for-"+path[1:]).url))
		e.wantServed(path, "for-"+path[1:])
	}
	equal(t, "Services", len(e.objects(services)), 2)
}

func TestPolicyRefusesAChild(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	e.apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s}, spec: {
  matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [endpoints]}]},
  validations: [{expression: "false", message: no Endpoints by hand}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s},
 spec: {policyName: %[1]s, validationActions: [Deny]}}`, e.ns)
	r := to("/a", e.pod("a").url)
	e.eventually(func() error {
		e.deletePath("/a").want(http.StatusNoContent)
		return is("refused", e.post(r).status/100 != 2, true)
	})
	// The record stays, so the answer must be one that says to carry on.
	e.post(r).refused(route.Unavailable, "no Endpoints by hand")
	must(e.cluster.Kubectl(t.Context(), "", "delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", e.ns))(t)
	e.eventually(func() error { return is("status", e.post(r).status, http.StatusOK) })
	e.wantServed("/a", "a")
	equal(t, "objects", e.kinds(), oneRoute)
}

func TestHubDeletesItsUnfinishedChange(t *testing.T) {
	e := onTraefik3(t, setup{})
	e.add(to("/x", e.pod("old").url))
	thaw := e.freeze(e.traefiks[1])
	e.chpAdd("/x", e.pod("new").url).refused(route.NotConfirmed)
	e.chp(http.MethodDelete, "/x", nil).refused(route.NotFound)
	thaw()
	e.sweep()
	e.wantServed("/x", "old")
	equal(t, "objects", e.kinds(), oneRoute)
}
