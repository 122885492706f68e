package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/sandbox"
)

func (e *env) ownerOf(id string) string {
	var owners []string
	for _, owner := range e.object(ingressRoutes, "lr-"+id).GetOwnerReferences() {
		owners = append(owners, owner.Kind+"/"+owner.Name)
	}
	return fmt.Sprint(owners)
}

func ownedBy(r obj, kind, name string) obj {
	r["owner"] = obj{"apiVersion": "v1", "kind": kind, "name": name}
	return r
}

func TestGarbageCollection(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		a := e.pod("a")
		e.service("anchor")
		gone := func() {
			e.Helper()
			e.awaitKinds("")
			e.eventually(func() error { return e.serves("/a", "") })
			equal(e, "routes", e.paths(), "")
		}

		id := e.add(to("/a", a.url)).ID
		equal(e, "owner", e.ownerOf(id), "[Pod/a]")
		equal(e, "objects", e.kinds(), oneRoute)
		objects := e.objects()
		for _, child := range objects[1:] {
			equal(e, child.GetKind()+"'s controller", metav1.GetControllerOf(&child).UID, objects[0].GetUID())
		}
		equal(e, "clusterIP", objects[1].Object["spec"].(obj)["clusterIP"], any("None"))
		e.remove(ingressRoutes, "lr-"+id)
		gone()

		e.add(ownedBy(to("/a", a.url), "Service", "anchor"))
		equal(e, "owner", e.ownerOf(id), "[Service/anchor]")
		e.remove(services, "anchor")
		gone()

		e.add(to("/a", a.url))
		e.deletePod("a")
		gone()
	})
}

func TestOwnerMustBeAlive(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	a := e.pod("a")
	e.pod("dying")
	e.patch(pods, "dying", obj{"metadata": obj{"finalizers": []string{"example.org/wait"}}})
	e.deletePod("dying")
	wrongUID := ownedBy(to("/a", a.url), "Pod", "a")
	wrongUID["owner"].(obj)["uid"] = "0"

	e.post(ownedBy(to("/a", a.url), "Pod", "nobody")).refused(route.Invalid, "owner", "does not exist")
	e.post(ownedBy(to("/a", a.url), "Pod", "dying")).refused(route.Invalid, "terminating")
	e.post(wrongUID).refused(route.Invalid, "owner.uid")
	e.post(ownedBy(to("/a", a.url), "Wombat", "a")).refused(route.Invalid, "no kind Wombat")
	e.post(ownedBy(to("/a", a.url), "Secret", "default-certificate")).refused(route.Forbidden, "get on secrets")
	equal(t, "objects", e.kinds(), "")
}

// awaitCollector returns once the garbage collector has dealt with a deletion made after all earlier ones.
func (e *env) awaitCollector() {
	name := uniqueName("canary")
	owner := must(e.cluster.CreatePod(e.Context(), e.ns, name, nil, sandbox.NewIP()))(e)
	must(e.cluster.CreatePod(e.Context(), e.ns, name+"-child", nil, sandbox.NewIP()))(e)
	e.patch(pods, name+"-child", obj{"metadata": obj{"ownerReferences": []obj{{"apiVersion": "v1", "kind": "Pod", "name": name, "uid": owner.UID}}}})
	e.deletePod(name)
	e.eventually(func() error {
		if _, err := e.cluster.Client.CoreV1().Pods(e.ns).Get(e.Context(), name+"-child", metav1.GetOptions{}); err == nil {
			return fmt.Errorf("the collector has not taken %s-child", name)
		}
		return nil
	})
}

func TestWhatIsReadyIsNotCollected(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		a := e.pod("a")
		id := e.add(to("/a", a.url)).ID
		for name, disturb := range map[string]func(){
			"a delete":             func() { e.deletePath("/a").want(http.StatusNoContent) },
			"the record's removal": func() { e.remove(ingressRoutes, "lr-"+id) },
			"a pod replaced under its name and IP": func() {
				e.deletePod("a")
				must(e.cluster.CreatePod(e.Context(), e.ns, "a", nil, a.ip))(e)
			},
		} {
			for range 6 {
				disturb()
				ready := e.add(to("/a", a.url))
				e.awaitCollector()
				equal(e, "revision after "+name, e.get(id).want(http.StatusOK).result().Status.Revision, ready.Status.Revision)
				e.wantServed("/a", "a")
				// It has a badge of its own if Traefik still had the route before it.
				e.eventually(func() error { return is("objects", strings.TrimSuffix(e.kinds(), " Middleware"), oneRoute) })
			}
		}
	})
}

func TestOtherPeoplesObjectsAreLeftAlone(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	a := e.pod("a")
	id := e.add(to("/a", a.url)).ID
	unlabel := obj{"metadata": obj{"labels": obj{"app.kubernetes.io/managed-by": "someone"}}}

	service := e.objects(services)[0].GetName()
	e.patch(services, service, unlabel)
	version := e.object(services, service).GetResourceVersion()
	e.add(to("/a", a.url))
	equal(t, "the Service's version", e.object(services, service).GetResourceVersion(), version)

	e.patch(ingressRoutes, "lr-"+id, unlabel)
	version = e.object(ingressRoutes, "lr-"+id).GetResourceVersion()
	e.post(to("/a", a.url)).refused(route.Conflict, "not managed by liveroute")
	e.deletePath("/a").refused(route.Conflict, "not managed by liveroute")
	equal(t, "the IngressRoute's version", e.object(ingressRoutes, "lr-"+id).GetResourceVersion(), version)
}
