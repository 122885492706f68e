package e2e

import (
	"fmt"
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/liveroute/liveroute/events"
)

// backUp returns the function that creates the objects of some kinds again, as
// Velero does: with new uids, and without ownerReferences.
func (e *env) backUp(kinds ...schema.GroupVersionResource) (restore func()) {
	saved := map[schema.GroupVersionResource][]unstructured.Unstructured{}
	for _, kind := range kinds {
		saved[kind] = e.objects(kind)
	}
	return func() {
		for kind, objects := range saved {
			for _, object := range objects {
				object.Object["metadata"] = obj{"name": object.GetName(), "labels": object.GetLabels(), "annotations": object.GetAnnotations()}
				must(e.cluster.Dynamic.Resource(kind).Namespace(e.ns).Create(e.Context(), &object, metav1.CreateOptions{}))(e)
			}
		}
	}
}

func TestRestoredClusterKeepsItsRoutes(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: annotateRoles})
	a, b := e.pod("a"), e.pod("b")
	e.service("anchor")
	e.service("left-out")
	e.driverService("a", `{liveroute.dev/ports: upload}`)
	e.serviceEvent("a")
	byPod := e.add(to("/by-pod", a.url)).ID
	byService := e.add(ownedBy(obj{"path": "/by-service", "target": a.url, "stripPrefix": true}, "Service", "anchor")).ID
	orphan := e.add(ownedBy(to("/orphan", a.url), "Service", "left-out")).ID
	e.add(ownedBy(obj{"path": "/both", "destinations": []obj{{"target": a.url}, {"target": b.url}}}, "Pod", "b"))
	restore, objects := e.backUp(ourKinds...), len(e.objects())

	for _, name := range []string{"anchor", "left-out", "a"} {
		e.remove(services, name)
	}
	for _, pod := range []backend{a, b} {
		e.deletePod(pod.name)
		must(e.cluster.CreatePod(t.Context(), e.ns, pod.name, map[string]string{"app": pod.name}, pod.ip))(t)
	}
	e.awaitKinds("")
	e.service("anchor")
	e.driverService("a", `{liveroute.dev/ports: upload}`)
	restore()

	report := e.sweep()
	equal(t, "the sweep", fmt.Sprint(report.Complete, len(report.Repaired), report.Removed, report.Warnings), fmt.Sprint(true, 4, []string{orphan}, []string{}))
	e.awaitCollector()
	equal(t, "routes", e.paths(), "/both /by-pod /by-service /svc/"+e.ns+"/a/upload")
	for _, path := range []string{"/by-pod", "/by-service", "/svc/" + e.ns + "/a/upload"} {
		e.wantServed(path, "a")
	}
	equal(t, "owners", e.ownerOf(byPod)+e.ownerOf(byService), "[Pod/a][Service/anchor]")
	equal(t, "objects", len(e.objects()), objects-5)
	e.wantFacts(events.TypeDeleted, 1)

	// They die with their owners again.
	e.remove(services, "anchor")
	e.remove(services, "a")
	e.deletePod("a")
	e.deletePod("b")
	e.awaitKinds("")
}

func TestDaskRoutesRestoredWithoutTheirPodEndOnce(t *testing.T) {
	e := onTraefik3(t, daskSetup)
	d := e.newDask()
	d.run(false)
	e.sweepUntilComplete()
	restore := e.backUp(ourKinds...)
	e.deletePod("dask-scheduler-" + d.name)
	e.awaitKinds("")
	restore()

	e.sweepUntilComplete()
	e.apiServerEvent("ref", "update", d.object()).want(http.StatusNoContent)
	e.awaitKinds("")
	e.wantFacts(events.TypeDeleted, 2)
}
