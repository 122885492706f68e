package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

// extraObjects returns what the shipped values, and more in YAML, have Traefik's chart add.
func extraObjects(t *testing.T, namespace, more string) string {
	cmd := must(stack.Command(t.Context(), programs.Helm, "template", "traefik", "test/traefikchart", "-n", namespace, "-s", "templates/extra.yaml",
		"-f", filepath.Join("config", "traefik", "values.yaml"), "-f", "-"))(t)
	cmd.Dir, cmd.Stdin = stack.Root(), strings.NewReader(more)
	return must(stack.Output(cmd))(t)
}

func TestTraefikIsReadyOnceItHasItsRoutes(t *testing.T) {
	const selector = "edge=public,tier in (a, b),shown,!hidden,zone!=x,team notin (c)"
	flags := []string{"--api.dashboard=false", "--providers.kubernetescrd.ingressclass=public", "--providers.kubernetescrd.labelselector=" + selector}
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		// The release's own namespace is not among those that Traefik watches.
		objects := extraObjects(e.T, "default", fmt.Sprintf("providers: {kubernetesCRD: {namespaces: [%s], ingressClass: public, labelSelector: %q}}", e.ns, selector))
		_, routing, _ := strings.Cut(strings.TrimPrefix(objects, "---"), "\n---")
		e.ok(cluster.Apply(e.Context(), routing))
		flags := flags
		if e.line.Version == traefik3.Version {
			flags = append(flags[:len(flags):len(flags)], "--providers.kubernetescrd.crossprovidernamespaces=elsewhere")
		}

		// A new replica that cannot read the cluster yet passes /ping, but not the readiness probe.
		proxy := e.newAPIProxy(e.cluster.Config.BearerToken)
		_, release := proxy.hold(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/services") })
		fresh := must(stack.StartTraefik(e.Context(), e.line, proxy.kubeconfig, []string{e.ns}, flags...))(e)
		e.own(fresh.Process)
		answer := func(path string) string {
			page, _ := stack.Fetch(e.Context(), "http://"+fresh.API+path, "")
			return fmt.Sprint(page.Status, page.Header.Get("Location"))
		}
		e.eventually(func() error { return is("/ping", answer("/ping"), "200") })
		equal(e, "the probe without routes", answer("/routes-loaded"), "404")
		release()
		e.eventually(func() error { return is("the probe", answer("/routes-loaded"), "302http://"+fresh.API+"/ping") })
	})
}

// Some networks ignore endPort, and would open only the first port of a range.
func TestTraefiksPolicyListsItsPorts(t *testing.T) {
	t.Parallel()
	policy := extraObjects(t, "traefik", "ports: {postgres: {port: 5432}, dns: {port: 53, containerPort: 5353, protocol: UDP}, websecure: {http3: {enabled: true}}, metrics: null}")
	open, restricted, _ := strings.Cut(policy, "- {protocol: TCP, port: 8080}")
	contains(t, open, "TCP, port: 8000}", "TCP, port: 8443}", "UDP, port: 8443}", "TCP, port: 5432}", "UDP, port: 5353}")
	equal(t, "open ports", strings.Count(open, "port:"), 5)
	contains(t, restricted, "from:", "serving.knative.dev/service: liveroute")
}

func TestDrainingReplicaCountsWhileItListens(t *testing.T) {
	for _, confirm := range []string{"auto", "traffic"} {
		t.Run(confirm, func(t *testing.T) {
			e := onTraefik3(t, setup{vars: vars{"LIVEROUTE_CONFIRM": confirm}})
			a := e.pod("a")
			must(cluster.Kubectl(t.Context(), "", "-n", e.ns, "patch", "endpointslice", "traefik", "--type=json", "-p",
				`[{"op": "add", "path": "/endpoints/1/conditions", "value": {"ready": false, "serving": true, "terminating": true}}]`))(t)
			equal(t, "replicas", e.add(to("/a", a.url)).Status.Replicas.Total, 2)
			e.wantServed("/a", "a")
			e.traefiks[1].Kill()
			equal(t, "replicas once it has stopped", e.add(to("/b", a.url)).Status.Replicas.Total, 1)
		})
	}
}

func TestCurrentFieldsAreUsedWhereTheyWork(t *testing.T) {
	t.Parallel()
	c := ownCluster(t)
	flags := []string{"--providers.kubernetescrd.ingressclass=public", "--log.level=WARN"}
	for _, line := range []programs.Program{traefik3, traefik2} {
		e := newEnv(t, line, setup{cluster: c, replicas: 1, roles: tenantRoles, traefik: flags})
		_, certificate := e.tlsPod("a", "secure")
		e.apply(`{apiVersion: v1, kind: Secret, metadata: {name: ca}, stringData: {ca.crt: %q}}
---
{apiVersion: v1, kind: Service, metadata: {name: secure}, spec: {selector: {app: a}, ports: [{port: 443, targetPort: 8443}]}}`, certificate)
		settings := vars{"LIVEROUTE_CONFIG": e.file("classes: {default: {ingressClass: public, backendCASecret: ca}}")}
		e.startFunction(settings).add(to("/old", "https://secure"))
		if line.Version == traefik3.Version {
			contains(t, e.traefiks[0].Log(), "deprecated")
			// This is the field that Traefik 3.7 adds to its CRDs.
			must(c.Kubectl(t.Context(), "", "patch", "crd", "ingressroutes.traefik.io", "--type=json", "-p",
				`[{"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/ingressClassName", "value": {"type": "string"}}]`))(t)
			// As in an upgrade, new replicas follow the new CRDs.
			e.eventually(func() error {
				stored, err := c.Kubectl(t.Context(), `{"apiVersion": "traefik.io/v1alpha1", "kind": "IngressRoute", "metadata": {"name": "x"}, "spec": {"routes": [], "ingressClassName": "x"}}`,
					"create", "--dry-run=server", "-o=name", "-f", "-")
				return errors.Join(err, is("the CRD has the field", stored != "", true))
			})
			e.traefiks = e.startTraefiks(1, flags...)
			e.publishReplicas(e.traefiks...)
			equal(t, "routes that a sweep brought up to date", len(e.startFunction(settings).sweep().Repaired), 1)
		}

		f := e.startFunction(settings)
		f.add(to("/new", "https://secure"))
		before := len(e.traefiks[0].Log())
		f.add(to("/newer", "https://secure"))
		e.wantServed("/old", "a")
		e.wantServed("/newer", "a")
		if since := e.traefiks[0].Log()[before:]; strings.Contains(strings.ToLower(since), "deprecated") {
			t.Errorf("%s still warns:\n%s", line, since)
		}
		equal(t, "a sweep's work", len(f.sweep().Repaired), 0)
	}
}

func TestChartNamesTheValuesForATraefikElsewhere(t *testing.T) {
	t.Parallel()
	e := bareEnv(t, traefik3, setup{alone: true})
	e.apply(`{apiVersion: v1, kind: Service, metadata: {name: edge, labels: {app.kubernetes.io/name: traefik}}, spec: {ports: [{name: web, port: 80}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: edge, labels: {app.kubernetes.io/name: traefik}},
 spec: {containers: [{name: traefik, image: none, args: ["--entryPoints.web.http.redirections.entryPoint.to=:443"]}]}}`)
	cmd := must(stack.Command(t.Context(), programs.Helm, "install", "liveroute", "config/chart", "--dry-run=server", "--kubeconfig", e.cluster.Kubeconfig,
		"--set", "image.repository=registry.example/liveroute,image.tag=1"))(t)
	cmd.Dir = stack.Root()
	_, err := stack.Output(cmd)
	contains(t, fmt.Sprint(err), "settings: {traefikService: "+e.ns+"/edge, confirm: traffic, entryPoints: [websecure]}")
}
