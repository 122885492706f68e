package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

const (
	apiToken   = "api-token-5f2c"
	eventToken = "event-token-91ab"
)

// vars are settings of the function. An empty value unsets a default.
type vars map[string]string

// setup says how a test's stack differs from the usual one.
type setup struct {
	replicas   int      // default 2
	traefik    []string // flags
	neighbours bool     // Traefik reads Ingresses and HTTPRoutes too
	gateway    bool     // the class writes Gateway API's routes, which Traefik reads
	login      bool     // a soak has routes with allow too
	vars       vars
	roles      []string // ClusterRoles besides the base's
	cluster    *stack.Cluster
	// alone gives the test a cluster of its own, where it would otherwise list all that the others have left.
	alone     bool
	namespace string
	// race gives the function the race detector, which costs too much time for every test.
	race bool
}

// env is one test's namespace, with Traefik replicas and a function of its own.
type env struct {
	*testing.T
	*function // the first instance

	setup    setup
	cluster  *stack.Cluster
	line     programs.Program
	ns       string
	account  string // the token of the function's ServiceAccount
	traefiks []*stack.Traefik
	sink     *sink
}

// onBothLines runs a test on Traefik 2.11 and on 3.
func onBothLines(t *testing.T, s setup, test func(*env)) {
	t.Parallel()
	for _, line := range []programs.Program{traefik2, traefik3} {
		t.Run(line.String(), func(t *testing.T) {
			t.Parallel()
			test(newEnv(t, line, s))
		})
	}
}

// onTraefik3 returns the env for a test in which Traefik's version plays no part.
func onTraefik3(t *testing.T, s setup) *env {
	t.Parallel()
	return newEnv(t, traefik3, s)
}

var traefik2, traefik3 = programs.Traefik2, programs.Traefik3

var serial atomic.Int32

func uniqueName(prefix string) string { return fmt.Sprintf("%s-%d", prefix, serial.Add(1)) }

func newEnv(t *testing.T, line programs.Program, s setup) *env {
	e := bareEnv(t, line, s)
	e.traefiks = e.startTraefiks(cmp.Or(s.replicas, 2), e.setup.traefik...)
	e.publishReplicas(e.traefiks...)
	e.function = e.startFunction(nil)
	return e
}

// bareEnv has neither a Traefik nor a function yet.
func bareEnv(t *testing.T, line programs.Program, s setup) *env {
	if s.alone {
		s.cluster = ownCluster(t)
	}
	e := &env{T: t, setup: s, cluster: cmp.Or(s.cluster, cluster), line: line, ns: cmp.Or(s.namespace, uniqueName("test"))}
	e.ok(e.cluster.CreateNamespace(t.Context(), e.ns))
	e.account = must(e.cluster.Account(t.Context(), e.ns))(e)
	if s.gateway {
		e.useGateway()
	}
	e.grant(e.ns)
	if s.neighbours {
		e.setup.traefik = slices.Concat(e.neighbourly(), e.setup.traefik)
	}
	e.sink = e.newSink()
	return e
}

func (e *env) grant(namespace string) {
	// The API server sees bindings in order, so waiting for the last is enough.
	e.ok(e.cluster.Grant(e.Context(), namespace, e.ns, slices.Concat(e.setup.roles, []string{"liveroute-notes", "liveroute-routes"})...))
	e.awaitRight(namespace, "create", "services", true)
}

// grantNeighbours adds the role that the chart binds for a Gateway, and for a class that confirms by traffic.
func (e *env) grantNeighbours() {
	e.ok(e.cluster.GrantEverywhere(e.Context(), e.ns, "liveroute-neighbours"))
	e.awaitRight("", "list", "ingresses.networking.k8s.io", true)
}

func (e *env) ok(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

// must lets a call with two results be checked in one line: must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// eventually fails the test unless check passes within a generous time.
func (e *env) eventually(check func() error) {
	e.Helper()
	e.ok(stack.Poll(e.Context(), time.Minute, check))
}

func (e *env) startTraefiks(n int, flags ...string) []*stack.Traefik {
	var all []*stack.Traefik
	for range n {
		var t *stack.Traefik
		if e.cluster.HasTraefikCRDs() {
			t = must(stack.StartTraefik(e.Context(), e.line, e.cluster.Kubeconfig, []string{e.ns}, flags...))(e)
		} else {
			t = e.startGatewayOnly()
		}
		e.own(t.Process)
		all = append(all, t)
	}
	for _, t := range all {
		e.ok(t.Ready(e.Context()))
	}
	return all
}

// own ends a process with the test, and shows its last words if the test failed.
func (e *env) own(p *stack.Process) {
	e.Cleanup(func() {
		p.Kill()
		if strings.Contains(p.Log(), "DATA RACE") || strings.Contains(p.Log(), "panic serving") {
			e.Errorf("%s crashed:\n%s", p.Cmd.Path, p.Tail(80))
		} else if e.Failed() {
			e.Logf("%s:\n%.3000s", p.Cmd.Path, p.Tail(8))
		}
	})
}

// publishReplicas makes the given replicas the endpoints of the Service traefik.
func (e *env) publishReplicas(replicas ...*stack.Traefik) {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: "traefik", Labels: map[string]string{discoveryv1.LabelServiceName: "traefik"}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Name: new("web"), Port: new(int32(8000))}, {Name: new("websecure"), Port: new(int32(8443))}},
	}
	for _, t := range replicas {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
			Addresses: []string{t.IP()}, TargetRef: &corev1.ObjectReference{Kind: "Pod", Name: podName(t)},
		})
	}
	client := e.cluster.Client.DiscoveryV1().EndpointSlices(e.ns)
	if _, err := client.Update(e.Context(), slice, metav1.UpdateOptions{}); err != nil {
		must(client.Create(e.Context(), slice, metav1.CreateOptions{}))(e)
	}
}

func podName(t *stack.Traefik) string { return "traefik-" + strings.ReplaceAll(t.IP(), ".", "-") }

func apiList(replicas []*stack.Traefik) string {
	var urls []string
	for _, t := range replicas {
		urls = append(urls, "http://"+t.API)
	}
	return strings.Join(urls, ",")
}

// settings returns the function's environment, with overrides.
func (e *env) settings(overrides vars) vars {
	all := vars{
		"KUBECONFIG":                must(e.cluster.WriteKubeconfig(e.cluster.Config.Host, e.account, e.ns))(e),
		"K_SINK":                    e.sink.url,
		"LIVEROUTE_TOKEN":           "older-token," + apiToken,
		"LIVEROUTE_EVENT_TOKEN":     eventToken,
		"LIVEROUTE_TRAEFIK_SERVICE": e.ns + "/traefik",
	}
	if e.setup.gateway {
		all["LIVEROUTE_GATEWAY"], all["LIVEROUTE_GATEWAY_SERVICE"] = e.ns+"/edge", e.ns+"/traefik"
	}
	maps.Copy(all, e.setup.vars)
	maps.Copy(all, overrides)
	if file, _ := os.ReadFile(all["LIVEROUTE_CONFIG"]); all["LIVEROUTE_CONFIRM"] == "traffic" || strings.Contains(string(file), "confirm: traffic") {
		e.grantNeighbours()
	}
	if all["LIVEROUTE_TRAEFIK_API"] != "" {
		delete(all, "LIVEROUTE_TRAEFIK_SERVICE")
	}
	return all
}

// startFunction starts one more instance.
func (e *env) startFunction(overrides vars) *function {
	cmd := &exec.Cmd{Path: stack.Binary(), Args: []string{"liveroute", "serve"}}
	if e.setup.race {
		cmd.Path = raceBinary()
	}
	f := must(stack.StartServer(e.Context(), cmd, e.settings(overrides)))(e)
	e.own(f.Process)
	return &function{t: e.T, process: f.Process, url: f.URL, token: apiToken}
}

// impatient is an instance for requests that are meant to time out.
func (e *env) impatient(overrides ...vars) *function {
	all := vars{"LIVEROUTE_TIMEOUT": "3s"}
	for _, o := range overrides {
		maps.Copy(all, o)
	}
	return e.startFunction(all)
}

// serves checks that each replica, asked once, gives a path to the named backend.
// The path may begin with a host. The name "" stands for Traefik's own 404.
func (e *env) serves(path, name string) error {
	return serves(e.T, e.traefiks, path, name)
}

func serves(t *testing.T, replicas []*stack.Traefik, path, name string) error {
	host, path, _ := strings.Cut(path, "/")
	var errs []error
	for i, replica := range replicas {
		page, err := stack.Fetch(t.Context(), "http://"+replica.Web+"/"+path, host)
		if err != nil || page.Header.Get(backendHeader) != name || (name == "" && page.Status != http.StatusNotFound) {
			errs = append(errs, errors.Join(fmt.Errorf("replica %d gave %s/%s to %q (%s), want %q", i, host, path, page.Header.Get(backendHeader), page, name), err))
		}
	}
	return errors.Join(errs...)
}

// wantServed is serves as an assertion. It never waits: that is the promise.
func (e *env) wantServed(path, name string) {
	e.Helper()
	if err := e.serves(path, name); err != nil {
		e.Error(err)
	}
}

// fetch sends one request through the first replica.
func (e *env) fetch(path string) stack.Page {
	e.Helper()
	host, path, _ := strings.Cut(path, "/")
	return must(stack.Fetch(e.Context(), "http://"+e.traefiks[0].Web+"/"+path, host))(e)
}

// sink is a K_SINK that can be made to fail.
type sink struct {
	stack.Sink
	url       string
	intercept atomic.Pointer[http.HandlerFunc]
}

func (e *env) newSink() *sink {
	s := &sink{}
	s.url = e.serve("127.0.0.1:0", func(w http.ResponseWriter, r *http.Request) {
		if intercept := s.intercept.Load(); intercept != nil {
			(*intercept)(w, r)
		} else {
			s.ServeHTTP(w, r)
		}
	}).URL()
	e.Cleanup(func() {
		for _, event := range s.Events() {
			checkEventSchema(e.T, event)
		}
	})
	return s
}

// fail has the sink answer with a status until the returned function is called.
func (s *sink) fail(status int) (restore func()) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
	s.intercept.Store(&handler)
	return func() { s.intercept.Store(nil) }
}

func (e *env) serve(address string, handler http.HandlerFunc) *stack.Server {
	server := must(stack.Serve(address, handler))(e)
	e.Cleanup(func() { _ = server.Close() })
	return server
}
