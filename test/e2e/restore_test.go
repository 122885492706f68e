package e2e

import (
	"fmt"
	"net/http"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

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
				// Kubernetes may have been quicker with a Service's Endpoints.
				if _, err := e.cluster.Dynamic.Resource(kind).Namespace(e.ns).Create(e.Context(), &object, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
					e.ok(err)
				}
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
	restore := e.backUp(ourKinds...)

	for _, name := range []string{"anchor", "left-out", "a"} {
		e.remove(services, name)
	}
	e.deletePod("a")
	e.deletePod("b")
	e.awaitKinds("")

	// The routes come back first, and a stranger has one of the addresses.
	restore()
	e.handOn(a, "stranger")
	report := e.sweep()
	contains(t, fmt.Sprint(report.Warnings), byPod, byService, orphan, "restored without")
	equal(t, "routes that wait", e.paths(), "/both /by-pod /by-service /orphan /svc/"+e.ns+"/a/upload")
	for _, path := range []string{"/both", "/by-pod", "/by-service", "/orphan"} {
		e.eventually(func() error { return e.serves(path, "") })
	}

	e.pod("a")
	e.pod("b")
	e.service("anchor")
	e.driverService("a", `{liveroute.dev/ports: upload}`)
	e.sweepUntilComplete()
	e.awaitCollector()
	equal(t, "routes", e.paths(), "/both /by-pod /by-service /orphan /svc/"+e.ns+"/a/upload")
	for _, path := range []string{"/by-pod", "/by-service", "/svc/" + e.ns + "/a/upload"} {
		e.wantServed(path, "a")
	}
	e.wantServed("/orphan", "")
	equal(t, "owners", e.ownerOf(byPod)+e.ownerOf(byService), "[Pod/a][Service/anchor]")
	e.deleteID(orphan).want(http.StatusNoContent)
	e.ok(e.strays())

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

func TestDaskRoutesWaitForTheirRestoredCluster(t *testing.T) {
	e := onTraefik3(t, daskSetup)
	d := e.newDask()
	d.run(false)
	e.sweepUntilComplete()
	paths, restore := e.paths(), e.backUp(ourKinds...)
	e.remove(daskClusters, d.name)
	e.deletePod("dask-scheduler-" + d.name)
	e.awaitKinds("")
	restore()
	contains(t, fmt.Sprint(e.sweep().Warnings), "restored without")
	equal(t, "routes", e.paths(), paths)
}
