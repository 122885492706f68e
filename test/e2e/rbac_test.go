package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/test/stack"
)

// granted returns each "verb resource group" that any overlay gives the function's account.
func granted(t *testing.T) []string {
	const rbac = "rbac.authorization.k8s.io/v1"
	rights := map[string]bool{}
	for _, dir := range overlays(t) {
		bindings := append(rendered[rbacv1.RoleBinding](t, dir, rbac, "RoleBinding"), rendered[rbacv1.RoleBinding](t, dir, rbac, "ClusterRoleBinding")...)
		equal(t, "Roles, which this test does not read", len(rendered[rbacv1.Role](t, dir, rbac, "Role")), 0)
		for _, role := range rendered[rbacv1.ClusterRole](t, dir, rbac, "ClusterRole") {
			if text := fmt.Sprint(role.Rules); strings.Contains(strings.ReplaceAll(text, "*v1", ""), "*") || strings.Contains(text, "secrets") {
				t.Errorf("%s has a wildcard or Secrets: %s", role.Name, text)
			}
			ours := slices.ContainsFunc(bindings, func(b rbacv1.RoleBinding) bool {
				return b.RoleRef.Name == role.Name && b.Subjects[0].Name == "liveroute"
			})
			for _, rule := range role.Rules {
				for _, resource := range rule.Resources {
					for _, verb := range rule.Verbs {
						right := verb + " " + resource + " " + strings.Join(rule.APIGroups, ",")
						rights[right] = rights[right] || ours
					}
				}
			}
		}
	}
	maps.DeleteFunc(rights, func(_ string, ours bool) bool { return !ours })
	return slices.Sorted(maps.Keys(rights))
}

// used returns each "verb resource group" among calls to the API server.
func used(calls []*http.Request) []string {
	rights := map[string]bool{}
	for _, call := range calls {
		_, path, namespaced := strings.Cut(call.URL.Path, "/namespaces/")
		parts := strings.Split(path, "/")[1:]
		verb := map[string]string{"GET": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}[call.Method]
		switch {
		case strings.Contains(call.URL.Path, "/gatewayclasses/"):
			parts = []string{"gatewayclasses"}
		case !namespaced && ((verb == "get" && !call.URL.Query().Has("limit")) || strings.Contains(call.URL.Path, "selfsubject")):
			continue // open to every account
		case !namespaced:
			parts = []string{call.URL.Path[strings.LastIndex(call.URL.Path, "/")+1:]}
			verb = strings.Replace(verb, "get", "list", 1)
		case verb == "get" && len(parts) == 1:
			verb = "list"
		}
		var group string
		if rest, ok := strings.CutPrefix(call.URL.Path, "/apis/"); ok {
			group, _, _ = strings.Cut(rest, "/")
		}
		rights[verb+" "+parts[0]+" "+group] = true
	}
	return slices.Sorted(maps.Keys(rights))
}

func TestEveryRightIsUsed(t *testing.T) {
	e := onGateway(t, setup{replicas: 1, roles: []string{"liveroute-dask", "liveroute-annotate", "liveroute-claims", "liveroute-eventing"}})
	e.allowTokenReview()
	token := e.accountToken("trigger", "liveroute")
	f, proxy := e.proxied(vars{"LIVEROUTE_GATEWAY": "", "LIVEROUTE_GATEWAY_SERVICE": "", "K_SERVICE": "liveroute", "LIVEROUTE_CONFIG": e.file("{}"), "LIVEROUTE_SERVICE_ACCOUNTS": e.ns + "/trigger", "LIVEROUTE_BACKEND_CA_SECRET": "default-certificate", "LIVEROUTE_HUB_ON_REFUSAL": "hold"})
	a := e.pod("a")
	for _, r := range []obj{
		{"path": "/a", "target": "https://" + a.ip, "stripPrefix": true},
		{"path": "/b", "destinations": []obj{{"target": a.url}, {"target": a.ip}}, "sticky": true},
		{"protocol": "passthrough", "host": "a.example", "target": a.ip + ":443"},
	} {
		f.as(token).send(events.TypeAdd, r).want(http.StatusOK)
		f.call(http.MethodDelete, "/v1/routes/"+f.add(r).ID, nil).want(http.StatusNoContent)
	}
	f.diagnosis()
	// Kubernetes takes Endpoints away with their Service, so the function deletes only those that are without one.
	e.apply(`{apiVersion: v1, kind: Endpoints, metadata: {name: stray, labels: {app.kubernetes.io/managed-by: liveroute, endpointslice.kubernetes.io/skip-mirror: "true"}}}`)
	e.startFunction(byTraffic.and(vars{"KUBECONFIG": proxy.kubeconfig, "LIVEROUTE_GATEWAY": "", "LIVEROUTE_GATEWAY_SERVICE": ""})).add(to("/by-traffic", a.url))
	f.chpAdd("/", "http://127.0.0.1").want(http.StatusCreated)
	f.chpAdd("/", a.url).want(http.StatusCreated)
	e.newDask().run(false)
	e.driverService("a", `{liveroute.dev/ports: upload}`)
	// A shared transport is listed only while a route needs it, and deleted only once it was changed.
	f.add(obj{"protocol": "passthrough", "host": "c.example", "target": a.ip + ":443"})
	transports := e.cluster.Dynamic.Resource(stack.TraefikResource("serverstransporttcps")).Namespace(e.ns)
	transport := must(transports.List(t.Context(), metav1.ListOptions{}))(t).Items[0]
	changed := transport.DeepCopy()
	changed.Object["spec"] = obj{"dialTimeout": "30s"}
	must(transports.Update(t.Context(), changed, metav1.UpdateOptions{}))(t)
	equal(t, "warnings", fmt.Sprint(f.sweep().Warnings), "[]")
	equal(t, "the transport after a sweep", fmt.Sprint(must(transports.Get(t.Context(), transport.GetName(), metav1.GetOptions{}))(t).Object["spec"]), fmt.Sprint(transport.Object["spec"]))

	onGateway := e.startFunction(vars{"KUBECONFIG": proxy.kubeconfig})
	secure, _ := e.tlsPod("secure", "secure")
	for _, r := range []obj{to("/c", a.url), {"protocol": "passthrough", "host": "b.example", "target": secure.ip + ":8443"}} {
		onGateway.deleteID(onGateway.add(r).ID).want(http.StatusNoContent)
	}
	equal(t, "the rights granted against those used", cmp.Diff(slices.DeleteFunc(granted(t), onlyOpenShiftAsks), used(proxy.take())), "")
}

func onlyOpenShiftAsks(right string) bool { return strings.Contains(right, "/restricted ") }
