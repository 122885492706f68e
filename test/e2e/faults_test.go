package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/stack"
)

func TestAPIServerRestart(t *testing.T) {
	t.Parallel()
	e := newEnv(t, traefik3, setup{cluster: ownCluster(t)})
	a, b, impatient := e.pod("a"), e.pod("b"), e.impatient()
	id := e.add(to("/x", a.url)).ID
	e.ok(e.cluster.RestartAPIServer(t.Context(), func() {
		for _, r := range []response{impatient.post(to("/x", b.url)), impatient.deletePath("/x"), impatient.get(id), impatient.chp(http.MethodGet, "", nil)} {
			r.refused(route.Unavailable)
		}
		e.wantServed("/x", "a")
	}))
	equal(t, "events", len(e.sink.Events()), 1)
	// Traefik's watches take their time to come back. Until then the answer must be a 503.
	e.eventually(func() error {
		return is("status", impatient.post(to("/x", b.url)).want(http.StatusOK, http.StatusServiceUnavailable).status, http.StatusOK)
	})
	e.wantServed("/x", "b")
	e.ok(e.strays())
}

func tooManyRequests(w http.ResponseWriter, seconds string) {
	w.Header().Set("Retry-After", seconds)
	w.WriteHeader(http.StatusTooManyRequests)
}

func TestAPIServerThrottles(t *testing.T) {
	e := onTraefik3(t, setup{})
	a := e.pod("a")
	f, proxy := e.proxied(vars{"LIVEROUTE_TIMEOUT": "10s"})
	var calls atomic.Int32
	proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if calls.Add(1)%2 == 1 {
			tooManyRequests(w, "0")
		} else {
			forward.ServeHTTP(w, r)
		}
	})
	f.add(to("/a", a.url))
	e.wantServed("/a", "a")

	f, proxy = e.proxied(vars{"LIVEROUTE_TIMEOUT": "2s"})
	proxy.set(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { tooManyRequests(w, "3600") })
	f.post(to("/b", a.url)).refused(route.Unavailable)
	equal(t, "routes", e.paths(), "/a")
}

// valve holds back what a Traefik's watches deliver, for one kind of object at a time.
type valve struct {
	mu     sync.Mutex
	closed map[string]chan struct{}
}

// shut holds back some resources until open is called.
func (v *valve) shut(resources ...string) (open func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	opened := make(chan struct{})
	for _, resource := range resources {
		v.closed[resource] = opened
	}
	return sync.OnceFunc(func() { close(opened) })
}

type valveWriter struct {
	http.ResponseWriter
	valve   *valve
	request *http.Request
}

func (w valveWriter) Write(p []byte) (int, error) {
	w.valve.mu.Lock()
	opened := w.valve.closed[w.request.URL.Path[strings.LastIndex(w.request.URL.Path, "/")+1:]]
	w.valve.mu.Unlock()
	if opened != nil {
		select {
		case <-opened:
		case <-w.request.Context().Done():
		}
	}
	return w.ResponseWriter.Write(p)
}

func (w valveWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// addReplica starts and publishes one more Traefik, which reaches the API server as a kubeconfig says.
func (e *env) addReplica(kubeconfig string) *stack.Traefik {
	t := must(stack.StartTraefik(e.Context(), e.line, kubeconfig, []string{e.ns}, e.setup.traefik...))(e)
	e.own(t.Process)
	e.traefiks = append(e.traefiks, t)
	e.publishReplicas(e.traefiks...)
	return t
}

func (e *env) addLaggingReplica() *valve {
	v, proxy := &valve{closed: map[string]chan struct{}{}}, e.newAPIProxy(e.cluster.Config.BearerToken)
	proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		forward.ServeHTTP(valveWriter{w, v, r}, r)
	})
	e.ok(e.addReplica(proxy.kubeconfig).Ready(e.Context()))
	return v
}

var watched = [][]string{{"ingressroutes", "ingressroutetcps"}, {"services"}, {"endpoints", "endpointslices"}, {"middlewares"}, {"serverstransports"}}

func TestTraefiksWatchLags(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		valve, impatient := e.addLaggingReplica(), e.startFunction(vars{"LIVEROUTE_TIMEOUT": "1500ms"})
		e.add(to("/", e.pod("hub").url))
		e.add(to("/x", e.pod("old").url))
		stop := e.steadyTraffic("/x", "old", "new-0", "new-1", "new-2", "new-3")
		for i, resources := range watched[:4] { // the route has no transport
			b := e.pod(fmt.Sprint("new-", i))
			r := obj{"path": "/x", "target": fmt.Sprint(b.url, "/", i)} // with a Middleware of its own
			open := valve.shut(resources...)
			impatient.post(r).want(http.StatusServiceUnavailable)
			equal(e, fmt.Sprint("route.ready events while ", resources, " lag"), len(e.sink.Events()), 2+i)
			open()
			e.add(r)
			e.wantServed("/x", b.name)
		}
		stop()

		// The lagging replica shows a revision only after it has been deleted.
		open := valve.shut("ingressroutes")
		adding := inBackground(func() response { return e.post(to("/y", e.list()[1].Target)) })
		e.eventually(func() error { return is("routes", e.paths(), "/ /x /y") })
		deleting := inBackground(func() response { return e.deletePath("/y") })
		adding().refused(route.Superseded)
		open()
		deleting().want(http.StatusNoContent)
		e.wantServed("/y", "hub")
	})
}

func TestReplicasRestartAndJoin(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		a, impatient := e.pod("a"), e.impatient()
		e.add(to("/before", a.url))
		e.traefiks[1].Kill()
		impatient.stalls(to("/during", a.url), "cannot be reached")

		// Both are in the Service from their first moment, as with /ping for a readiness probe.
		e.traefiks[1].Process = must(e.traefiks[1].Again())(e)
		e.own(e.traefiks[1].Process)
		e.addReplica(e.cluster.Kubeconfig)
		equal(e, "replicas", e.add(to("/before", a.url)).Status.Replicas.Confirmed, 3)
		e.wantServed("/before", "a")
		e.add(to("/during", a.url))
		e.wantServed("/during", "a")
	})
}

func TestTraefikLacksARight(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		token := e.accountToken("traefik")
		rights := func(core string) {
			e.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s}, rules: [
  {apiGroups: [traefik.io, traefik.containo.us, discovery.k8s.io], resources: ["*"], verbs: [list, watch]},
  {apiGroups: [""], resources: [endpoints, secrets, nodes, configmaps %[2]s], verbs: [list, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}, subjects: [{kind: ServiceAccount, name: traefik, namespace: %[1]s}]}`, e.ns, core)
		}
		rights("")
		blind := e.addReplica(must(e.cluster.WriteKubeconfig(e.cluster.Config.Host, token, e.ns))(e))
		e.awaitLog(blind.Process, "services is forbidden")
		r := to("/a", e.pod("a").url)
		e.impatient().stalls(r, podName(blind))
		equal(e, "events", len(e.sink.Events()), 0)
		rights(", services")
		e.eventually(func() error { return is("status", e.post(r).status, http.StatusOK) })
		e.wantServed("/a", "a")
	})
}

// Written again under their old names, children would pass on a replica that has yet to see them go.
func TestDeletedChildIsNotConfirmedFromMemory(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		valve := e.addLaggingReplica()
		e.pod("a")
		r := obj{"path": "/a", "destinations": []obj{{"selector": obj{"app": "a"}, "port": backendPort}}}
		first := e.add(r)
		open := valve.shut("services", "endpoints", "endpointslices")
		e.remove(services, e.child(services, first.ID))
		e.impatient().stalls(r, podName(e.traefiks[1]))
		open()
		equal(e, "the revision is new", e.add(r).Status.Revision != first.Status.Revision, true)
		e.wantServed("/a", "a")
	})
}

func TestSinkHangs(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	a, impatient := e.pod("a"), e.impatient(vars{"LIVEROUTE_TIMEOUT": "7s"}) // time to get as far as the sink
	hang := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	e.sink.intercept.Store(&hang)
	hub := inBackground(func() response { return impatient.chpAdd("/hub", a.url) })
	impatient.post(to("/a", a.url)).refused(route.Unavailable, "sink")
	hub().want(http.StatusCreated)
	e.wantServed("/a", "a")
	e.sink.intercept.Store(nil)
	e.add(to("/a", a.url))
	equal(t, "events", len(e.sink.Events(events.TypeReady)), 1)

	e.sink.intercept.Store(&hang)
	impatient.chp(http.MethodDelete, "/hub", nil).want(http.StatusNoContent)
	e.sink.intercept.Store(nil)
	e.sweep()
	equal(t, "route.deleted events", len(e.sink.Events(events.TypeDeleted)), 1)
}

func TestNewerFormatIsLeftAlone(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	a := e.pod("a")
	id := e.add(to("/a", a.url)).ID
	e.editRecord(id, func(record obj) { record["format"], record["active"], record["stamp"] = 5, []int{1}, 7 })
	e.remove(services, e.child(services, id)) // which a sweep would repair
	e.awaitKinds("IngressRoute")              // Kubernetes deletes the Endpoints in its own time
	before := e.versions()
	for _, r := range []response{e.post(to("/a", e.pod("b").url)), e.deletePath("/a"), e.get(id), e.send(events.TypeDelete, obj{"id": id})} {
		r.refused(route.Conflict, "format 5", "newer liveroute")
	}
	contains(t, string(e.call(http.MethodGet, "/v1/routes", nil).want(http.StatusOK).body), `"routes":[]`, "format 5")
	contains(t, fmt.Sprint(e.sweep().Warnings), "format 5")
	equal(t, "versions", e.versions(), before)
}
