package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// A route belongs to a pod, not to its address.

// handOn gives the address of a pod that no longer has it to a new pod.
func (e *env) handOn(from backend, to string) backend {
	_ = from.server.Close()
	must(e.cluster.CreatePod(e.Context(), e.ns, to, nil, from.ip))(e)
	return e.backend(to, from.ip, backendPort)
}

// setPodIP gives a pod another address, or none.
func (e *env) setPodIP(name, ip string) {
	status := obj{"podIP": nil, "podIPs": nil}
	if ip != "" {
		status = obj{"podIP": ip, "podIPs": []obj{{"ip": ip}}}
	}
	must(e.cluster.Client.CoreV1().Pods(e.ns).Patch(e.Context(), name, types.MergePatchType, encode(obj{"status": status}), metav1.PatchOptions{}, "status"))(e)
}

func (e *env) spawnedFor(pod, user string) {
	e.patch(pods, pod, obj{"metadata": obj{"annotations": obj{"hub.jupyter.org/username": user}}})
}

// podEvent tells of a pod as a source in the mode Reference does.
func (f *function) podEvent(namespace, name string) response {
	return f.send(events.TypeAPIServer+"ref.update", obj{"apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": name})
}

// watchedPods returns the pods that the shipped source of pod events selects.
func (e *env) watchedPods() string {
	var source struct {
		Spec struct {
			Resources []struct{ Selector metav1.LabelSelector }
		}
	}
	documents := strings.Split(string(must(os.ReadFile(filepath.Join(stack.Root(), "config/components/eventing/records.yaml")))(e)), "\n---\n")
	isPods := func(document string) bool { return strings.Contains(document, "\n  name: pods\n") }
	e.ok(yaml.Unmarshal([]byte(documents[slices.IndexFunc(documents, isPods)]), &source))
	var names []string
	options := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(&source.Spec.Resources[0].Selector)}
	for _, pod := range must(e.cluster.Client.CoreV1().Pods(e.ns).List(e.Context(), options))(e).Items {
		names = append(names, pod.Name)
	}
	return strings.Join(names, " ")
}

func TestAddressOfAnotherUsersPodIsRefused(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})

	// Her event is delivered again, after her pod and its route have gone.
	ada := e.pod("ada")
	sent := time.Now()
	again := func() response {
		return e.send(events.TypeAdd, to("/late", ada.url), "Ce-Time", sent.UTC().Format(time.RFC3339Nano))
	}
	again().want(http.StatusOK)
	e.deletePod("ada")
	e.awaitKinds("")
	e.eventually(func() error {
		return is("a new second, as a pod's age has no fractions", time.Now().Unix() > sent.Unix(), true)
	})
	bob := e.handOn(ada, "bob")
	again().refused(route.Conflict, "pod bob", "younger than this event")

	// KubeSpawner says whose pod it is.
	e.spawnedFor("bob", "bob")
	e.chpAdd("/user/ada", bob.url).want(http.StatusCreated)
	contains(t, e.warnings(), "pod bob", "someone else's")
	e.send(events.TypeAdd, obj{"path": "/user/ada", "target": bob.url, "data": obj{"jupyterhub": obj{"user": "ada"}}}).refused(route.Conflict, "someone else's")
	e.chp(http.MethodPost, "/", obj{"target": bob.url, "hub": true, "jupyterhub": true}).refused(route.Conflict, "someone else's")
	equal(t, "routes", e.paths(), "")

	// The record says whose it was.
	job := e.pod("job")
	id := e.add(to("/job", job.url)).ID
	e.finishPod("job")
	next := e.handOn(job, "next")
	e.post(to("/job", job.url)).refused(route.Conflict, "pod next", "is not job", "pod/next:PORT")
	e.pending(id, "pod job has finished")
	contains(t, e.diagnosis(), "error lost-pod", `"/job"`)
	done := e.pod("done")
	e.add(to("/done", done.url))
	e.finishPod("done")
	anyAddress := e.startFunction(vars{"LIVEROUTE_TARGET_CIDRS": done.ip + "/32"})
	anyAddress.post(to("/done", done.url)).refused(route.Conflict, `pod "done"`, "delete the route first")
	e.add(to("/job", "pod/next:8888"))
	e.wantServed("/job", next.name)

	// Her own new pod may have the address of her old one.
	first := e.pod("first")
	e.spawnedFor("first", "ada")
	e.chpAdd("/user/ada", first.url).want(http.StatusCreated)
	e.finishPod("first")
	e.handOn(first, "second")
	e.spawnedFor("second", "ada")
	e.chpAdd("/user/ada", first.url).want(http.StatusCreated)
	equal(t, "the state", e.get(idOf("", "/user/ada")).result().Status.State, route.Ready)
}

func TestPodThatFinishesDuringTheWait(t *testing.T) {
	e := onTraefik3(t, setup{})
	a, thaw := e.pod("a"), e.freeze(e.traefiks[0])
	adding := inBackground(func() response { return e.impatient().post(to("/a", a.url)) })
	e.awaitKinds(oneRoute)
	e.finishPod("a")
	thaw()
	answer, cause := adding(), "pod a is not Ready"
	if strings.Contains(string(answer.body), "the route is written") { // the replica still had the pod's endpoint
		cause = "its pod a has finished"
	}
	answer.refused(route.NotConfirmed, cause)
	equal(t, "the pods that the source tells of", e.watchedPods(), "a")
	e.podEvent(e.ns, "a").want(http.StatusNoContent)
	e.wantServed("/a", "")
	equal(t, "route.ready events", len(e.sink.Events(events.TypeReady)), 0)
}

func TestPodEvents(t *testing.T) {
	t.Parallel()
	for way, settings := range map[string]vars{"auto": nil, "traffic": byTraffic} {
		t.Run(way, func(t *testing.T) {
			e := onTraefik3(t, setup{replicas: 1, vars: settings})
			tell := func(pod string) { e.Helper(); e.podEvent(e.ns, pod).want(http.StatusNoContent) }
			e.pod("idle")
			ada, named, left, right, hub := e.pod("ada"), e.pod("named"), e.pod("left"), e.pod("right"), e.pod("hub")
			e.chp(http.MethodPost, "/", obj{"target": hub.url, "hub": true, "jupyterhub": true}).want(http.StatusCreated)
			e.chpAdd("/user/ada", ada.url).want(http.StatusCreated)
			id := e.add(to("/named", "pod/named:8888")).ID
			e.add(obj{"path": "/app", "destinations": []obj{{"target": left.url}, {"target": right.url}}})
			equal(t, "the pods that the source tells of", e.watchedPods(), "ada hub left named right")

			f, proxy := e.proxied(nil)
			f.podEvent(e.ns, "ada").want(http.StatusNoContent)
			equal(t, "calls for a pod that runs", len(proxy.take()), 1)

			// The Hub's address must stop being the error page, and must not become a new route's.
			e.finishPod("hub")
			e.handOn(hub, "snoop")
			e.pending(idOf("", "/user/ada"), "pod hub has finished")
			equal(t, "the Hub's listing", e.chpKeys(), "/user/ada")
			e.chpAdd("/user/bob", right.url).want(http.StatusCreated)
			tell("hub")
			_ = ada.server.Close()
			e.wantServed("/", "")
			equal(t, "a dead server's page", fmt.Sprint(e.fetch("/user/ada").Header.Get(backendHeader), e.list("path=/user/bob")[0].ErrorPage), "<nil>")

			e.finishPod("ada")
			tell("ada")
			e.deletePod("left")
			tell("left")
			equal(t, "shares", e.shares(4), "map[right:4]")
			equal(t, "routes", e.paths(), "/app /named /user/bob")
			equal(t, "route.deleted events", len(e.sink.Events(events.TypeDeleted)), 2)

			// A pod that gets another address needs no event.
			e.setPodIP("named", "")
			e.handOn(named, "stranger")
			e.pending(id, "pod named is not Ready")
			e.setPodIP("named", e.backend("moved", sandbox.NewIP(), backendPort).ip)
			e.eventually(func() error { return is("the state", e.get(id).result().Status.State, route.Ready) })
			e.wantServed("/named", "moved")
			equal(t, "repaired", len(e.sweep().Repaired), 0)
			e.ok(e.strays())
		})
	}
}

func TestTargetsAsKubectlWritesThem(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	e.tlsPod("a", "a")
	e.service("a")
	for _, target := range []string{"pod/a:8888", "pods/a:8888", "svc/a:80", "service/a:http", "h2c://svc/a:80"} {
		equal(t, "the target", e.add(to("/x", target)).Target, target)
		contains(t, e.fetch("/x").Body, " /x\n")
	}
	e.add(obj{"path": "/x", "destinations": []obj{{"target": "pod/a:8888/v2"}, {"target": "svc/a:80/v2"}}})
	contains(t, e.fetch("/x").Body, " /v2/x\n")
	e.add(obj{"protocol": "passthrough", "host": "db.example", "target": "pod/a:8443"})
	e.wantCertificate("db.example", "a")
	equal(t, "the owner", e.object(ourKinds[1], "lr-"+e.list("protocol=passthrough")[0].ID).GetOwnerReferences()[0].Name, "a")

	e.pod("waiting")
	e.setPodIP("waiting", "")
	e.post(to("/y", "pod/waiting:80")).refused(route.Unavailable, "no address yet")
	for target, words := range map[string]string{
		"pod/none:80": "no pod none", "svc/none:80": "no Service none", "pod/a": "pod/NAME:PORT", "pod/a:web": "no TCP port named web",
		"svc/a:81": "no TCP port 81", "pod/a:0": "port must be", "svc/a.other:80": "no Service a.other",
	} {
		e.post(to("/y", target)).refused(route.Invalid, words)
	}

	e.pod("svc")
	e.service("svc")
	e.add(to("/x", "svc/a:80"))
	contains(t, e.fetch("/x").Body, "svc HTTP/1.1 /a:80/x\n")
}
