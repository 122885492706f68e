package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/test/sandbox"
)

var annotateRoles = []string{"liveroute-annotate"}

// driverService is a Service with the ports of a Spark driver's, and one for uploads.
func (e *env) driverService(name, annotations string) {
	e.apply(`{apiVersion: v1, kind: Service, metadata: {name: %s, annotations: %s}, spec: {clusterIP: None, selector: {app: %[1]s}, ports: [
  {name: driver-rpc-port, port: 7078}, {name: blockmanager, port: 7079}, {name: spark-ui, port: 4040}, {name: upload, port: 8888}]}}`, name, annotations)
}

func (e *env) annotate(service string, annotations obj) {
	e.patch(services, service, obj{"metadata": obj{"annotations": annotations}})
}

// serviceEvent tells of a Service as it is, and returns its annotations afterwards.
func (e *env) serviceEvent(name string) map[string]string {
	e.Helper()
	e.apiServerEvent("resource", "update", e.object(services, name).Object).want(http.StatusNoContent)
	return e.object(services, name).GetAnnotations()
}

func TestRealSparkDriver(t *testing.T) {
	e := onTraefik3(t, setup{roles: annotateRoles})
	front := "http://" + e.traefiks[0].Web
	e.function = e.startFunction(vars{"LIVEROUTE_PUBLIC_URL": front})
	ip := sandbox.NewIP()
	must(cluster.CreatePod(t.Context(), e.ns, "etl", map[string]string{"app": "etl"}, ip))(t)
	driver := e.python(e.scratch(), testdata("spark_driver.py"))
	driver.Env = append(driver.Env, "SPARK_LOCAL_IP="+ip, "SPARK_LOCAL_HOSTNAME="+ip)
	e.run(driver, "counted 10")
	e.driverService("etl", `{spark/provideExternalIp: "true"}`)

	ui, ok := strings.CutPrefix(e.serviceEvent("etl")["spark/resolvedExternalIp"], front)
	equal(t, "the URL begins with the public one", ok, true)
	equal(t, "routes", e.paths(), "/svc/"+e.ns+"/etl/spark-ui")
	contains(t, e.fetch(ui).Body, "etl - Spark Jobs")
	e.wantPageWithAssets(ui, "/")

	e.serve(ip+":8888", func(w http.ResponseWriter, r *http.Request) {
		sum := sha256.New()
		n, _ := io.Copy(sum, r.Body)
		_, _ = fmt.Fprintf(w, "%s %d %x", r.URL.Path, n, sum.Sum(nil))
	})
	e.annotate("etl", obj{"liveroute.dev/ports": "upload"})
	const size = 100_000_000
	sum := sha256.New()
	jar := io.TeeReader(io.LimitReader(rand.NewChaCha8([32]byte{}), size), sum)
	req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, e.serviceEvent("etl")["liveroute.dev/url-upload"]+"/app.jar", jar))(t)
	resp, err := transport.RoundTrip(req)
	e.ok(err)
	defer func() { _ = resp.Body.Close() }()
	equal(t, "what arrived", string(must(io.ReadAll(resp.Body))(t)), fmt.Sprintf("/app.jar %d %x", size, sum.Sum(nil)))
}

func TestAnnotatedService(t *testing.T) {
	onBothLines(t, setup{race: true, roles: annotateRoles, vars: vars{"LIVEROUTE_SERVICE_ROUTE": "{name}.apps.example/{port}"}}, func(e *env) {
		e.driverService("app", `{liveroute.dev/ports: " Upload, 4040,8888 ", liveroute.dev/url-upload: "http://copied.example/"}`)
		equal(e, "the URL before there is a pod", e.serviceEvent("app")["liveroute.dev/url-upload"], "")
		equal(e, "events before there is a pod", len(e.sink.Events()), 0)

		// The source of events selects only the slices with this label.
		e.pod("app")
		e.eventually(func() error {
			waiting, err := cluster.Dynamic.Resource(endpointSlices).Namespace(e.ns).List(e.Context(), metav1.ListOptions{LabelSelector: "liveroute.dev/waiting"})
			e.ok(err)
			for _, slice := range waiting.Items {
				e.apiServerEvent("ref", "update", slice.Object).want(http.StatusNoContent)
			}
			return is("url", e.object(services, "app").GetAnnotations()["liveroute.dev/url-upload"], "http://app.apps.example/upload/")
		})
		equal(e, "labels once it is served", len(e.object(services, "app").GetLabels()), 0)
		e.annotate("app", obj{"note": "of no concern to its routes"})
		e.wantServed("app.apps.example/upload", "app")
		equal(e, "routes", e.paths(), "app.apps.example/spark-ui app.apps.example/upload")
		equal(e, "owner", e.ownerOf(e.list()[0].ID), "[Service/app]")
		before := e.versions() + e.object(services, "app").GetResourceVersion()
		e.serviceEvent("app") // the event that our own annotation causes
		equal(e, "a sweep's work", fmt.Sprint(e.sweep()), fmt.Sprint(sweepReport{Complete: true, Checked: 2}))
		equal(e, "versions", e.versions()+e.object(services, "app").GetResourceVersion(), before)

		equal(e, "route.ready events", len(e.sink.Events(events.TypeReady)), 2)

		e.annotate("app", obj{"liveroute.dev/ports": "uplaod"})
		contains(e, e.serviceEvent("app")["liveroute.dev/error"], `"uplaod", which is not a TCP port`)
		equal(e, "routes after a mistake", len(e.list()), 2)
		e.annotate("app", obj{"liveroute.dev/ports": "upload", "liveroute.dev/strip-prefix": "false"})
		annotations := e.serviceEvent("app")
		equal(e, "outdated answers", annotations["liveroute.dev/error"]+annotations["liveroute.dev/url-spark-ui"], "")
		contains(e, e.fetch("app.apps.example/upload/x").Body, " /upload/x\n")
		equal(e, "route.deleted events", len(e.sink.Events(events.TypeDeleted)), 1)

		last := e.object(services, "app").Object
		e.remove(services, "app")
		e.awaitKinds("")
		e.apiServerEvent("resource", "delete", last).want(http.StatusNoContent)
		e.wantServed("app.apps.example/upload", "")
		equal(e, "the last route deleted", resultOf(e.T, e.sink.Events(events.TypeDeleted)[1]).Path, "/upload")
	})
}

func TestServicesTakeNothingOver(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	e.pod("app")
	e.driverService("app", `{liveroute.dev/ports: "upload,spark-ui"}`)
	e.add(to("/svc/"+e.ns+"/app/upload", e.pod("mine").url))
	equal(t, "a sweep without the right to annotate", fmt.Sprint(e.sweep()), fmt.Sprint(sweepReport{Complete: true, Checked: 1}))

	e.ok(cluster.Grant(t.Context(), e.ns, e.ns, annotateRoles...))
	e.awaitRight(e.ns, "patch", "services", true)
	equal(t, "routes that the sweep added", len(e.sweep().Repaired), 1)
	contains(t, e.object(services, "app").GetAnnotations()["liveroute.dev/error"], "port upload", "taken by a route from api")
	e.annotate("app", obj{"liveroute.dev/ports": nil})
	equal(t, "routes that the sweep removed", len(e.sweep().Removed), 1)
	e.wantServed("/svc/"+e.ns+"/app/upload", "mine")
}

func TestShadowedServiceHoldsNoEventUp(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: annotateRoles, vars: vars{"LIVEROUTE_PUBLIC_URL": "http://apps.example"}})
	e.pod("app")
	e.pod("other")
	e.service("other")
	e.foreignRoute("greedy", "Host(`apps.example`)", "other")
	e.eventually(func() error { return e.serves("apps.example/", "other") })
	e.driverService("app", `{liveroute.dev/ports: upload}`)
	e.eventually(func() error {
		return is("the cause is written back", strings.Contains(e.serviceEvent("app")["liveroute.dev/error"], "greedy"), true)
	})
	equal(t, "the URL and events", fmt.Sprint(e.serviceEvent("app")["liveroute.dev/url-upload"], len(e.sink.Events())), "0")

	e.remove(ingressRoutes, "greedy")
	e.eventually(func() error { return e.serves("apps.example/svc/"+e.ns+"/app/upload", "app") })
	e.sweepUntilComplete()
	annotations := e.object(services, "app").GetAnnotations()
	equal(t, "error and URL", annotations["liveroute.dev/error"]+annotations["liveroute.dev/url-upload"], "http://apps.example/svc/"+e.ns+"/app/upload/")
	e.wantFacts(events.TypeReady, 1)
}
