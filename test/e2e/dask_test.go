package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// daskCRD has the names of dask-gateway's, and like it no real schema.
const daskCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: daskclusters.gateway.dask.org},
 spec: {group: gateway.dask.org, scope: Namespaced, names: {kind: DaskCluster, plural: daskclusters},
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

var (
	daskClusters = schema.GroupVersionResource{Group: "gateway.dask.org", Version: "v1alpha1", Resource: "daskclusters"}
	daskSetup    = setup{roles: []string{"liveroute-dask"}, vars: vars{"LIVEROUTE_DASK_PREFIX": "/services/dask/"}}
)

// dask plays dask-gateway's controller for one cluster.
type dask struct {
	e        *env
	name, ip string
	podUID   string
}

func (d dask) serverName() string { return "daskgateway-" + d.e.ns + "." + d.name }

func (d dask) path() string { return "/services/dask/clusters/" + d.e.ns + "." + d.name }

// newDask makes a pending cluster with its scheduler's pod and Service.
func (e *env) newDask() dask {
	d := dask{e: e, name: fmt.Sprintf("%032x", serial.Add(1)), ip: sandbox.NewIP()}
	d.podUID = string(must(e.cluster.CreatePod(e.Context(), e.ns, "dask-scheduler-"+d.name, map[string]string{"cluster": "c" + d.name}, d.ip))(e).UID)
	e.apply(`{apiVersion: gateway.dask.org/v1alpha1, kind: DaskCluster, metadata: {name: "%[1]s"},
  spec: {username: ada, config: {environment: {KEY: hunter2}}}, status: {schedulerPod: dask-scheduler-%[1]s}}
---
{apiVersion: v1, kind: Service, metadata: %[2]s, spec: {clusterIP: None, selector: {cluster: c%[1]s},
  ports: [{name: scheduler, port: 8786}, {name: dashboard, port: 8787}]}}`, d.name, d.metadata())
	return d
}

func (d dask) metadata() string {
	return fmt.Sprintf(`{name: dask-%s, labels: {gateway.dask.org/instance: dask-gateway},
  ownerReferences: [{apiVersion: v1, kind: Pod, name: dask-scheduler-%[1]s, uid: %s}]}`, d.name, d.podUID)
}

func (d dask) run(withRoutes bool) {
	status := obj{"phase": "Running", "service": "dask-" + d.name}
	if withRoutes {
		status["ingressroute"], status["ingressroutetcp"] = "dask-"+d.name, "dask-"+d.name
		d.e.apply(`{apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: clusters-prefix},
  spec: {stripPrefixRegex: {regex: ['/services/dask/clusters/[a-zA-Z0-9.-]+']}}}
---
{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: %[1]s, spec: {entryPoints: [web], routes: [{kind: Rule,
  match: %[3]q, middlewares: [{name: clusters-prefix}], services: [{name: dask-%[2]s, port: 8787}]}]}}
---
{apiVersion: traefik.io/v1alpha1, kind: IngressRouteTCP, metadata: %[1]s, spec: {entryPoints: [websecure], tls: {passthrough: true},
  routes: [{match: %[4]q, services: [{name: dask-%[2]s, port: 8786}]}]}}`,
			d.metadata(), d.name, "PathPrefix(`"+d.path()+"/`)", "HostSNI(`"+d.serverName()+"`)")
	}
	d.e.patch(daskClusters, d.name, obj{"status": status})
}

func (d dask) object() obj { return d.e.object(daskClusters, d.name).Object }

// told returns the distinct events of a type about the cluster, by their route's role.
func (d dask) told(eventType string) map[string]route.Result {
	byRole, ids := map[string]route.Result{}, map[string]bool{}
	for _, event := range d.e.sink.Events(eventType) {
		var data struct{ Cluster, Username, Role string }
		result := resultOf(d.e.T, event)
		if _ = json.Unmarshal(result.Data, &data); data.Cluster == d.e.ns+"."+d.name {
			byRole[data.Role], ids[event.ID()] = result, true
			equal(d.e, "routeorigin", events.Extension(event, events.RouteOrigin), "dask")
		}
	}
	equal(d.e, "distinct ids of "+eventType, len(ids), len(byRole))
	return byRole
}

// wantPageWithAssets checks that a page loads through Traefik, and all that it links to with a pattern.
func (e *env) wantPageWithAssets(path, links string) {
	e.Helper()
	page := e.fetch(path)
	if index := page.Header.Get("Location"); index != "" {
		path, page = index, e.fetch(index)
	}
	found := regexp.MustCompile(`(?:href|src)="(`+links+`[^"]*)"`).FindAllStringSubmatch(page.Body, -1)
	if page.Status != http.StatusOK || len(found) < 3 {
		e.Fatalf("%s gave %s, with %d links", path, page, len(found))
	}
	for _, link := range found {
		if !strings.HasPrefix(link[1], "/") {
			link[1] = path[:strings.LastIndex(path, "/")+1] + link[1]
		}
		linked := e.fetch(strings.ReplaceAll(link[1], "&amp;", "&"))
		if location := linked.Header.Get("Location"); location != "" {
			linked = e.fetch(strings.TrimPrefix(location, "http://"+e.traefiks[0].Web))
		}
		equal(e, "status of "+link[1], linked.Status, http.StatusOK)
	}
}

func TestRealDaskCluster(t *testing.T) {
	onBothLines(t, daskSetup, func(e *env) {
		// One line shows the controller's routes confirmed, and the other ours written. TestDaskLifecycle crosses them.
		controllerWrites := e.line.Version == traefik3.Version
		d, dir := e.newDask(), e.scratch()
		certificate, key, err := stack.Certificate("dask")
		e.ok(errors.Join(err, os.WriteFile(filepath.Join(dir, "crt"), certificate, 0o600), os.WriteFile(filepath.Join(dir, "key"), key, 0o600)))
		e.run(e.python(dir, testdata("dask_cluster.py"), "cluster", d.ip, "crt", "key"), "cluster is up")
		d.run(controllerWrites)
		e.apiServerEvent("ref", "update", d.object()).want(http.StatusNoContent)

		ready := d.told(events.TypeReady)
		e.wantCertificate(ready["scheduler"].Host, "dask")
		e.wantPageWithAssets(ready["dashboard"].Status.URL, `\.?/?static`)
		ip, port, _ := net.SplitHostPort(e.traefiks[1].WebSecure)
		e.ok(sandbox.AddName(d.serverName(), ip))
		equal(e, "the client's result", must(stack.Output(e.python(dir, testdata("dask_cluster.py"), "client", "tls://"+d.serverName()+":"+port, "crt", "key")))(e), "55")
	})
}

func TestDaskLifecycle(t *testing.T) {
	onBothLines(t, daskSetup, func(e *env) {
		ends := map[string]func(d dask){
			"stopped": func(d dask) { e.patch(daskClusters, d.name, obj{"spec": obj{"active": false}}) },
			"failed":  func(d dask) { e.patch(daskClusters, d.name, obj{"status": obj{"phase": "Failed"}}) },
			"deleted": func(d dask) { e.remove(daskClusters, d.name) },
		}
		for end, finish := range ends {
			for mode, theirs := range map[string]bool{"resource": end == "stopped", "ref": end != "stopped"} {
				d := e.newDask()
				e.backend("dashboard", d.ip, 8787)
				tell := func(verb string, object obj) { e.apiServerEvent(mode, verb, object).want(http.StatusNoContent) }
				tell("add", d.object())
				equal(e, "events while pending", len(d.told(events.TypeReady)), 0)

				d.run(theirs)
				running := d.object()
				tell("update", running)
				e.wantServed(d.path()+"/status", "dashboard")
				tell("update", running)
				ready := d.told(events.TypeReady)
				equal(e, "routes", ready["dashboard"].Path+" "+ready["scheduler"].Host, d.path()+" "+d.serverName())
				if theirs {
					equal(e, "objects", e.kinds(), "")
				} else {
					equal(e, "owner", e.ownerOf(ready["dashboard"].ID), "[Pod/dask-scheduler-"+d.name+"]")
				}

				if finish(d); theirs {
					e.deletePod("dask-scheduler-" + d.name)
				}
				before := len(e.sink.Events(events.TypeReady))
				tell("update", running) // late, and so read as what it is now
				e.wantServed(d.path()+"/status", "")
				tell("delete", running)
				equal(e, "the route deleted", d.told(events.TypeDeleted)["dashboard"].ID, ready["dashboard"].ID)
				equal(e, "the route deleted", d.told(events.TypeDeleted)["scheduler"].ID, ready["scheduler"].ID)
				equal(e, "route.ready events after the end", len(e.sink.Events(events.TypeReady)), before)
				equal(e, "objects", e.kinds(), "")
			}
		}
		if strings.Contains(e.process.Log()+fmt.Sprint(e.sink.Events()), "hunter2") {
			e.Error("a user's environment has leaked")
		}
	})
}

func TestDaskIsNeverAnnouncedTooEarly(t *testing.T) {
	hyphens := daskSetup
	hyphens.namespace = uniqueName("dask--gateway") // Traefik's names have one hyphen there
	e := onTraefik3(t, hyphens)
	d := e.newDask()
	thaw := e.freeze(e.traefiks[1])
	d.run(true)
	e.impatient().apiServerEvent("ref", "update", d.object()).refused(route.NotConfirmed, podName(e.traefiks[1]))
	equal(t, "events", len(e.sink.Events()), 0)
	thaw()

	// For a second Traefik, both routes are written although the controller has its own.
	second := e.startFunction(vars{"LIVEROUTE_DASK_MODE": "write", "LIVEROUTE_DASK_PREFIX": "/second", "LIVEROUTE_PASSTHROUGH_ENTRYPOINTS": "tcp"})
	second.apiServerEvent("ref", "update", d.object()).want(http.StatusNoContent)
	equal(t, "routes", e.paths(), "/second/clusters/"+e.ns+"."+d.name+" "+d.serverName())

	// A stopped cluster's dashboard is not deleted while the controller's route stands.
	e.patch(daskClusters, d.name, obj{"status": obj{"phase": "Stopped"}})
	e.impatient().apiServerEvent("ref", "update", d.object()).want(http.StatusServiceUnavailable)
	equal(t, "route.deleted events", len(e.sink.Events(events.TypeDeleted)), 0)
}

func TestSweepCatchesUpOnDask(t *testing.T) {
	e := onTraefik3(t, daskSetup)
	ours, theirs := e.newDask(), e.newDask()
	ours.run(false)
	theirs.run(true)
	equal(t, "routes added", len(e.sweep().Repaired), 2)
	equal(t, "routes added again", len(e.sweep().Repaired), 0)
	equal(t, "ready", len(ours.told(events.TypeReady))+len(theirs.told(events.TypeReady)), 4)

	e.remove(daskClusters, ours.name)
	e.patch(daskClusters, theirs.name, obj{"status": obj{"phase": "Stopped"}})
	e.deletePod("dask-scheduler-" + theirs.name)
	e.eventually(func() error { return e.serves(theirs.path()+"/", "") })
	equal(t, "routes removed", len(e.sweep().Removed), 2)
	equal(t, "deleted", len(ours.told(events.TypeDeleted))+len(theirs.told(events.TypeDeleted)), 4)
	equal(t, "objects", e.kinds(), "")
}
