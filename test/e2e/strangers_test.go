package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/client"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// These tests send no event and ask for no sweep: what they show must hold while the function sleeps.

// givesTo checks that each replica gives a path to one of some backends, of which "" stands for none.
func (e *env) givesTo(path string, names ...string) error {
	for _, t := range e.traefiks {
		for range 6 { // a weighted route takes turns
			page, err := stack.Fetch(e.Context(), "http://"+t.Web+path, "")
			if name := page.Header.Get(backendHeader); err != nil || !slices.Contains(names, name) {
				return errors.Join(fmt.Errorf("%s went to %q (%s), want one of %q", path, name, page, names), err)
			}
		}
	}
	return nil
}

func (e *env) setPodReady(name string, ready bool) {
	status := obj{"conditions": []obj{{"type": "Ready", "status": map[bool]string{true: "True", false: "False"}[ready]}}}
	must(e.cluster.Client.CoreV1().Pods(e.ns).Patch(e.Context(), name, types.MergePatchType, encode(obj{"status": status}), metav1.PatchOptions{}, "status"))(e)
}

var allowEmptyServices = []string{"--providers.kubernetescrd.allowemptyservices=true"}

// onEveryTraefik runs a test on both lines, and both with Traefik's own default for an empty Service and with its chart's.
func onEveryTraefik(t *testing.T, s setup, test func(*env)) {
	t.Parallel()
	t.Run("dropped when empty", func(t *testing.T) { onBothLines(t, s, test) })
	kept := s
	kept.traefik = allowEmptyServices
	t.Run("kept when empty", func(t *testing.T) { onBothLines(t, kept, test) })
}

func endsWithItsPod(e *env) {
	var routed []backend
	for _, name := range []string{"finishes", "is-deleted", "moves"} {
		pod := e.pod(name)
		e.add(ownedBy(to("/by-ip/"+name, pod.url), "Service", e.service(name).Name)) // which outlasts the pod
		e.add(to("/by-name/"+name, "pod/"+name+":8888"))
		e.chpAdd("/user/"+name, pod.url).want(http.StatusCreated)
		routed = append(routed, pod)
	}
	equal(e, "slices that liveroute wrote", len(e.objects(endpointSlices)), 0)
	for _, object := range e.objects(endpoints, services) {
		equal(e, "the owner of "+object.GetKind(), object.GetOwnerReferences()[0].Name, "lr-"+object.GetLabels()[record.IDLabel])
	}
	e.process.Kill()
	e.finishPod("finishes")
	e.deletePod("is-deleted")
	e.setPodIP("moves", e.backend("moved", sandbox.NewIP(), backendPort).ip)
	for i, pod := range routed {
		e.handOn(pod, "stranger-"+pod.name)
		for _, way := range []string{"/by-ip/", "/by-name/", "/user/"} {
			e.eventually(func() error { return e.givesTo(way+pod.name, []string{"", "", "moved"}[i]) })
		}
	}
}

func TestRouteEndsWithItsPod(t *testing.T) {
	t.Parallel()
	t.Run("IngressRoutes", func(t *testing.T) { onBothLines(t, setup{replicas: 1}, endsWithItsPod) })
	t.Run("Gateway", func(t *testing.T) { endsWithItsPod(onGateway(t, setup{replicas: 1})) })
}

// silence leaves requests for a connection to a backend's address unanswered, as when no pod has it, until the listener accepts.
func (e *env) silence(b backend) net.Listener {
	_ = b.server.Close()
	listener := must(stack.Listen(b.server.Address))(e)
	e.ok(must(listener.(syscall.Conn).SyscallConn())(e).Control(func(fd uintptr) { e.ok(syscall.Listen(int(fd), 0)) })) // room for one
	filler := must(new(net.Dialer).DialContext(e.Context(), "tcp", b.server.Address))(e)
	e.Cleanup(func() { _, _ = filler.Close(), listener.Close() })
	return listener
}

// Traefik hears of a pod's end a moment late, and a kernel goes on asking for a connection that nobody answers.
func TestARequestDoesNotWaitForThePodsSuccessor(t *testing.T) {
	onBothLines(t, setup{replicas: 1, roles: tenantRoles}, func(e *env) {
		e.function = e.startFunction(vars{"LIVEROUTE_CONFIG": e.file("classes: {default: {ports: {5432: tcp}}}")})
		ada := e.pod("ada")
		e.pod("hub")
		e.service("ada")
		routes := []obj{
			to("/pod", ada.url), to("/service", "http://ada"),
			{"path": "/selector", "destinations": []obj{{"selector": obj{"app": "ada"}, "port": backendPort}}},
			{"path": "/page", "target": "pod/hub:9", "errorPage": obj{"target": ada.url}},
		}
		if e.line.Version != traefik2.Version { // which has no such limit for TCP
			routes = append(routes, obj{"protocol": "tcp", "port": 5432, "target": ada.server.Address})
		}
		for _, r := range routes {
			e.add(r)
		}
		listener := e.silence(ada)
		pages := make(chan stack.Page, len(routes))
		for _, r := range routes {
			go func() {
				address := fmt.Sprint(e.traefiks[0].Web, r["path"])
				if r["path"] == nil {
					address = e.traefiks[0].TCP
				}
				page, err := stack.Fetch(e.Context(), "http://"+address, "")
				if r["path"] == nil && err != nil { // a TCP router can only hang up
					page.Status = http.StatusBadGateway
				}
				pages <- page
			}()
		}
		// Requests that are answered by then cannot reach anyone. The others get their chance.
		for end := time.Now().Add(5 * time.Second); len(pages) < len(routes) && time.Now().Before(end); {
			time.Sleep(50 * time.Millisecond)
		}
		e.deletePod("ada")
		e.awaitNoEndpoint(ada.ip)
		go func() { _ = (&http.Server{Handler: echo("stranger"), ReadHeaderTimeout: time.Minute}).Serve(listener) }()
		for range routes {
			if page := <-pages; page.Status < 500 || strings.Contains(page.Body, "stranger") {
				e.Errorf("a request for a pod that has gone got %s", page)
			}
		}
	})
}

func TestEachProtocolNeedsItsOwnTransport(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	db := e.pod("db")
	r := obj{"protocol": "passthrough", "host": "db.example", "target": db.server.Address}
	open := e.addLaggingReplica().shut("serverstransporttcps")
	e.impatient().stalls(r)
	open()
	e.add(r)
	e.add(to("/db", db.url))
	for _, kind := range []string{"serverstransports", "serverstransporttcps"} {
		transports := e.cluster.Dynamic.Resource(stack.TraefikResource(kind)).Namespace(e.ns)
		e.ok(transports.DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
		e.sweepUntilComplete()
		equal(t, kind+" after a sweep", len(must(transports.List(t.Context(), metav1.ListOptions{}))(t).Items), 1)
	}
}

// Helm leaves the CRDs that a cluster has as they are.
func TestATCPRouteWithTheCRDsOfTraefik2(t *testing.T) {
	t.Parallel()
	c := ownCluster(t)
	must(c.Kubectl(t.Context(), "", "delete", "crd", "serverstransporttcps.traefik.io"))(t)
	must(c.Kubectl(t.Context(), "", "patch", "crd", "ingressroutetcps.traefik.io", "--type=json", "-p", `[{"op": "remove",
	  "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/routes/items/properties/services/items/properties/serversTransport"}]`))(t)
	e := newEnv(t, traefik2, setup{replicas: 1, cluster: c})
	e.eventually(func() error {
		_, err := c.Kubectl(t.Context(), `{"apiVersion": "traefik.io/v1alpha1", "kind": "IngressRouteTCP", "metadata": {"name": "x"},
		  "spec": {"routes": [{"match": "x", "services": [{"name": "x", "port": 1, "serversTransport": "x"}]}]}}`, "create", "--dry-run=server", "-f", "-")
		return is("whether the field is gone", strings.Contains(fmt.Sprint(err), "unknown field"), true)
	})
	db, _ := e.tlsPod("db", "db.example")
	e.add(obj{"protocol": "passthrough", "host": "db.example", "target": db.ip + ":8443"})
	e.wantCertificate("db.example", "db.example")
	before := e.versions()
	e.sweepUntilComplete()
	equal(t, "versions after a sweep", e.versions(), before)
}

func TestTheRestOfARouteOutlastsOnePod(t *testing.T) {
	onEveryTraefik(t, setup{replicas: 1}, func(e *env) {
		left, right, hub, live, dead := e.pod("left"), e.pod("right"), e.pod("hub"), e.pod("live"), e.pod("dead")
		e.add(split("/app", left.url, right.url))
		e.chp(http.MethodPost, "/hub", obj{"target": hub.url, "hub": true, "jupyterhub": true}).want(http.StatusCreated)
		e.chpAdd("/hub/user/live", live.url).want(http.StatusCreated)
		e.chpAdd("/hub/user/dead", dead.url).want(http.StatusCreated)
		e.process.Kill()
		_ = dead.server.Close()
		e.eventually(func() error { return e.givesTo("/hub/user/dead?token=secret", "hub") })

		e.deletePod("left")
		e.handOn(left, "stranger")
		e.eventually(func() error { return e.givesTo("/app", "right") })

		e.deletePod("hub")
		e.handOn(hub, "snoop")
		e.eventually(func() error {
			return errors.Join(e.givesTo("/hub/user/dead?token=secret", ""), e.givesTo("/hub/user/live", "live"))
		})
	})
}

func TestPodThatIsNotReady(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		hub, ada, late := e.pod("hub"), e.pod("ada"), e.pod("late")
		e.setPodReady("hub", false)
		e.setPodReady("late", false)
		e.impatient().stalls(to("/late", late.url), "pod late is not Ready")
		adding := inBackground(func() response { return e.post(to("/late", late.url)) })

		// A Hub adds its routes before it is Ready itself.
		e.chpAddHub(hub.url).want(http.StatusCreated)
		e.chpAdd("/user/ada", ada.url).want(http.StatusCreated)
		e.eventually(func() error { return e.givesTo("/user/ada", "ada") })
		equal(e, "route.ready events", len(e.sink.Events(events.TypeReady)), 0)

		e.setPodReady("late", true)
		adding().want(http.StatusOK)
		e.wantServed("/late", "late")
		e.setPodReady("hub", true)
		e.eventually(func() error { return e.givesTo("/", "hub") })
	})
}

func TestTheRightToLabelPods(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	a, b := e.pod("a"), e.pod("b")
	e.add(to("/a", a.url))
	config := rest.AnonymousClientConfig(e.cluster.Config)
	config.BearerToken = e.account
	asFunction, uid := kubernetes.NewForConfigOrDie(config).CoreV1().Pods(e.ns), e.object(pods, "a").GetUID()
	for _, patch := range []obj{
		{"spec": obj{"containers": []obj{{"name": "main", "image": "evil"}}}},
		{"spec": obj{"activeDeadlineSeconds": 1}},
		{"metadata": obj{"labels": obj{"app": "b"}}},
		{"metadata": obj{"labels": obj{"app": nil}}},
		{"metadata": obj{"labels": obj{"new": "label"}}},
		{"metadata": obj{"labels": obj{kube.PodLabel: e.object(pods, "b").GetUID()}}},
		{"metadata": obj{"labels": obj{kube.PodLabel: nil}}},
		{"metadata": obj{"annotations": obj{"hub.jupyter.org/username": "bob"}}},
		{"metadata": obj{"finalizers": []string{"example.org/stay"}}},
	} {
		_, err := asFunction.Patch(t.Context(), "a", types.StrategicMergePatchType, encode(patch), metav1.PatchOptions{})
		contains(t, fmt.Sprint(patch, err), "may only set a pod's label")
	}

	// Another check refuses a new owner first, unless the account may also delete pods.
	mighty := rest.CopyConfig(e.cluster.Config)
	mighty.Impersonate = rest.ImpersonationConfig{UserName: "system:serviceaccount:" + e.ns + ":liveroute", Groups: []string{"system:masters"}}
	adopt := obj{"metadata": obj{"ownerReferences": []obj{{"apiVersion": "v1", "kind": "Pod", "name": "b", "uid": e.object(pods, "b").GetUID()}}}}
	_, err := kubernetes.NewForConfigOrDie(mighty).CoreV1().Pods(e.ns).Patch(t.Context(), "a", types.MergePatchType, encode(adopt), metav1.PatchOptions{})
	contains(t, fmt.Sprint(err), "may only set a pod's label")

	// A pod that has copied the label is never ready, and the sweep gives it its own.
	e.patch(pods, "b", obj{"metadata": obj{"labels": obj{kube.PodLabel: uid}}})
	e.eventually(func() error { return is("the state", e.get(idOf("", "/a")).result().Status.State, route.Pending) })
	e.sweep()
	e.eventually(func() error { return e.givesTo("/a", "a") })
	e.patch(pods, "a", obj{"metadata": obj{"labels": obj{kube.PodLabel: nil}}})
	e.pending(idOf("", "/a"), "has lost the label")
	e.podEvent(e.ns, "a").want(http.StatusNoContent)
	e.wantServed("/a", "a")

	// Without the right there is no other way to a pod.
	f, proxy := e.proxied(nil)
	proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.Method == http.MethodPatch {
			w.WriteHeader(http.StatusForbidden)
		} else {
			forward.ServeHTTP(w, r)
		}
	})
	f.add(to("/b", b.url))
	written := e.versions()
	c := e.pod("c")
	f.post(to("/c", c.url)).refused(route.Unavailable, "patch pods", "liveroute-routes")
	equal(t, "objects", e.versions(), written)

	// A child that is refused too must not hide that.
	proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.Method == http.MethodPatch || strings.HasSuffix(r.URL.Path, "/endpoints") {
			w.WriteHeader(http.StatusForbidden)
		} else {
			forward.ServeHTTP(w, r)
		}
	})
	f.post(to("/c", c.url)).refused(route.Unavailable, "patch pods", "liveroute-routes")
	equal(t, "objects", e.versions(), written)
}

func TestExportKeepsEachRoutesPod(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	job, ada := e.pod("job"), e.pod("ada")
	e.add(to("/job", job.url))
	e.chpAdd("/user/ada+b", ada.url).want(http.StatusCreated)
	export, _ := e.cli(0, "", "list", "-o", "yaml")
	result := e.list("path=/job")[0]
	e.cli(0, export, "delete", "-f", "-")
	e.deletePod("job")
	stranger := e.handOn(job, "stranger")

	_, complaint := e.cli(1, export, "apply", "-f", "-")
	contains(t, complaint, "pod stranger", `is not the pod "job"`)
	e.post(result).refused(route.Conflict, "pod stranger")
	e.send(events.TypeAdd, result).refused(route.Conflict, "pod stranger")
	e.cli(0, export, "apply", "--skip-refused", "-f", "-")
	equal(t, "routes, and the Hub's", e.paths()+" "+e.chpKeys(), "/user/ada+b /user/ada+b")

	result.Target = "pod/stranger:8888"
	e.add(result)
	e.wantServed("/job", stranger.name)
}

func TestKubeSpawnersRouteLeadsOnlyToItsServer(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	label := func(pod string, labels obj) { e.patch(pods, pod, obj{"metadata": obj{"labels": labels}}) }
	held := func(key, target string) {
		t.Helper()
		e.chpAdd(key, target).want(http.StatusCreated) // or a Hub that is starting would exit
		equal(t, "routes for "+key, e.paths("path="+key), "")
		contains(t, e.warnings(), key, "someone else's")
	}
	worker, plain, bobs := e.pod("worker"), e.pod("plain"), e.pod("bobs")
	label("worker", obj{"app.kubernetes.io/component": "dask-worker"})
	e.spawnedFor("worker", "ada")
	held("/user/at-a-worker", worker.url)

	// A pod that says nothing of itself is a stranger once there is a sign of KubeSpawner.
	label("bobs", obj{"app": "jupyterhub"})
	held("/user/beside-the-chart", plain.url)
	label("bobs", obj{"app": nil})
	e.spawnedFor("bobs", "bob")
	e.add(to("/bobs", bobs.url))
	held("/user/beside-a-server", plain.url)

	// The server of a user who was renamed keeps the old name.
	held("/user/renamed", bobs.url)
}

func TestClientRefusesAnEmptyPath(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	e.add(to("/", e.pod("root").url))
	api, unset := must(client.New(e.url, apiToken))(t), route.Route{Target: e.pod("a").url}
	_, err := api.Add(t.Context(), unset)
	_, previewErr := api.PreviewAdd(t.Context(), unset)
	answers := must(api.Batch(t.Context(), route.Batch{Add: []route.Route{unset}}, nil))(t)
	for _, err := range []error{err, previewErr, answers.Add[0].Problem} {
		contains(t, fmt.Sprint(err), "path is empty")
	}
	e.wantServed("/", "root")
}
