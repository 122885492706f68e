package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"sync/atomic"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

const (
	token       = "bench"
	backendPort = 8888
)

// way is one value of LIVEROUTE_CONFIRM, with what it writes into each route.
type way struct {
	name   string
	trials record.TrialRules
}

var ways = []way{{"auto", record.Badge}, {"traffic", record.AllTrials}}

func portOf(address string) string {
	_, port, err := net.SplitHostPort(address)
	check(err)
	return port
}

var serial atomic.Int32

func unique(prefix string) string { return fmt.Sprintf("%s-%d", prefix, serial.Add(1)) }

// site is a namespace with one backend pod and, while it is up, one Traefik replica and the function.
type site struct {
	cluster    *stack.Cluster
	ns         string
	ip         string
	kubeconfig string
	// rest has the function's own account, so that the floor meets the same authorization and fairness.
	rest        rest.Interface
	size        int // as filled
	targetCIDRs string
	way         way
	// timeout is empty for the default.
	timeout string
	// crashed has the routes written as an instance leaves them that is killed after their records.
	crashed bool
	// record is the floor's first object.
	record byHand
	// forHub has the routes written as a Hub's.
	forHub bool
	// host and data are those of the routes that are written.
	host string
	data []byte
	// loginURL is the class's, and allowsAda has the routes written for her alone.
	loginURL  string
	allowsAda bool

	traefik  *stack.Traefik
	function *stack.Function
}

func newSite(ctx context.Context, cluster *stack.Cluster) *site {
	return siteIn(ctx, cluster, unique("bench"))
}

func siteIn(ctx context.Context, cluster *stack.Cluster, namespace string) *site {
	s := &site{cluster: cluster, ns: namespace, way: ways[0], record: ingressRouteByHand}
	check(cluster.CreateNamespace(ctx, s.ns))
	check(cluster.Grant(ctx, s.ns, s.ns, "liveroute-notes", "liveroute-claims", "liveroute-routes"))
	check(cluster.GrantEverywhere(ctx, s.ns, "liveroute-neighbours"))
	s.kubeconfig = must(cluster.WriteKubeconfig(cluster.Config.Host, must(cluster.Account(ctx, s.ns)), s.ns))
	config := must(clientcmd.BuildConfigFromFlags("", s.kubeconfig))
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	s.rest = must(kubernetes.NewForConfig(config)).RESTClient()
	s.ip = s.pod(ctx, "backend")
	return s
}

// pod makes one that has its name as the label app, and returns its address.
func (s *site) pod(ctx context.Context, name string) string {
	ip := sandbox.NewIP()
	must(s.cluster.CreatePod(ctx, s.ns, name, map[string]string{"app": name}, ip))
	return ip
}

func (s *site) target() string { return fmt.Sprintf("http://%s:%d", s.ip, backendPort) }

func (s *site) settings() map[string]string {
	return map[string]string{
		"KUBECONFIG": s.kubeconfig, "LIVEROUTE_TOKEN": token, "LIVEROUTE_TIMEOUT": s.timeout, "LIVEROUTE_TRAEFIK_API": s.traefik.API,
		"LIVEROUTE_TARGET_CIDRS": s.targetCIDRs, "LIVEROUTE_CONFIRM": s.way.name, "LIVEROUTE_ENTRYPOINT_PORTS": "web=" + portOf(s.traefik.Web),
		"LIVEROUTE_LOGIN_URL": s.loginURL,
	}
}

func (s *site) up(ctx context.Context, line programs.Program, flags ...string) {
	s.traefik = must(stack.StartTraefik(ctx, line, s.cluster.Kubeconfig, []string{s.ns}, flags...))
	check(s.traefik.Ready(ctx))
	s.function = must(stack.StartFunction(ctx, s.settings()))
}

// sweepThrough sweeps until that is complete, which brings the routes that fill has written into the journal.
func sweepThrough(ctx context.Context, function *stack.Function) {
	must(stack.Output(exec.CommandContext(ctx, stack.Binary(), "sweep", "--retries=20", "--url", function.URL, "--token", token)))
}

func (s *site) down() {
	s.function.Kill()
	s.traefik.Kill()
}

func (s *site) route(name string) string {
	return fmt.Sprintf(`{"path": "/user/%s", "target": %q}`, name, s.target())
}

func (s *site) page(name string) string { return "http://" + s.traefik.Web + "/user/" + name }

// add adds a route through a function, and fetches it once.
func (s *site) add(ctx context.Context, function *stack.Function, name string) {
	mustCall(ctx, http.MethodPost, function.URL+"/v1/routes", s.route(name))
	mustCall(ctx, http.MethodGet, s.page(name), "")
}

func (s *site) delete(ctx context.Context, name string) {
	mustCall(ctx, http.MethodDelete, s.function.URL+"/v1/routes?path=/user/"+name, "")
}

// counted returns a kubeconfig through which all calls to the API server, and the writes among them, are counted.
func (s *site) counted() (kubeconfig string, calls, writes *atomic.Int32) {
	address, calls, writes := counting(s.cluster.Config.Host, must(rest.TransportFor(s.cluster.Config)))
	return must(s.cluster.WriteKubeconfig(address, "", s.ns)), calls, writes
}

// counting returns the URL of a proxy for a server, which counts all calls, and the writes among them.
func counting(server string, transport http.RoundTripper) (_ string, calls, writes *atomic.Int32) {
	calls, writes = new(atomic.Int32), new(atomic.Int32)
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(server)))
	forward.Transport, forward.ErrorLog = transport, log.New(io.Discard, "", 0)
	return must(stack.Serve("127.0.0.1:0", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1); r.Method != http.MethodGet {
			writes.Add(1)
		}
		forward.ServeHTTP(w, r)
	}))).URL(), calls, writes
}
