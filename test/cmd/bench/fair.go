package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

const (
	floodToken = "flood"
	toNobody   = `{"path": "/%d", "destinations": [{"selector": {"app": "nobody"}, "port": 80}]}`
)

// flood is what one tenant keeps up while another adds routes.
type flood struct {
	name     string
	inFlight int
	// quota is more of the tenant's settings.
	quota string
	// send makes the i-th request, for the tenant's own site.
	send func(ctx context.Context, url string, s *site, i int)
}

func floodPost(ctx context.Context, url, body string) {
	statusOf(ctx, floodToken, http.MethodPost, url, body)
}

var floods = []flood{
	{"holds 256 requests open", 256, "", func(ctx context.Context, url string, _ *site, i int) {
		floodPost(ctx, url+"/v1/routes", fmt.Sprintf(toNobody, i))
	}},
	{"asks for 2,000 Services with 20 requests, past its maxServices", 20, ", maxServices: 50", manyServices},
	{"asks for 2,000 Services with 20 requests", 20, "", manyServices},
	{"adds and deletes without a pause, 100 at a time", 100, "", func(ctx context.Context, url string, s *site, i int) {
		floodPost(ctx, url+"/v1/routes", s.route(fmt.Sprint(i)))
		statusOf(ctx, floodToken, http.MethodDelete, fmt.Sprint(url, "/v1/routes?path=/user/", i), "")
	}},
}

func manyServices(ctx context.Context, url string, s *site, i int) {
	destinations := make([]string, 100)
	for port := range destinations {
		destinations[port] = fmt.Sprintf(`{"target": "%s:%d"}`, s.ip, 1000+port)
	}
	if i < 20 {
		floodPost(ctx, url+"/v1/routes", fmt.Sprintf(`{"path": "/%d", "destinations": [%s]}`, i, strings.Join(destinations, ",")))
	} else {
		<-ctx.Done()
	}
}

// fairness times one tenant's add while another floods the same instance. Where they share a Traefik, what the flood
// leaves in its table slows every rebuild. The add afterwards, and the floor beside it, show how much of the delay is that.
func fairness(ctx context.Context, cluster *stack.Cluster) {
	for _, f := range floods {
		fmt.Println("while another tenant", f.name)
		f.measure(ctx, cluster, false)
		f.measure(ctx, cluster, true)
	}
	waits(ctx, cluster)
	hubDeletes(ctx, cluster)
}

func (f flood) measure(ctx context.Context, cluster *stack.Cluster, oneTraefik bool) {
	s, other := newSite(ctx, cluster), newSite(ctx, cluster)
	s.host = "calm.example"
	check(cluster.Grant(ctx, other.ns, s.ns, "liveroute-routes"))
	if oneTraefik {
		must(cluster.Kubectl(ctx, "", "-n", other.ns, "delete", "tlsstores.traefik.io", "default")) // a Traefik takes only one
		s.up(ctx, programs.Traefik3, "--providers.kubernetescrd.namespaces="+s.ns+","+other.ns)
		other.traefik = s.traefik
	} else {
		s.up(ctx, programs.Traefik3)
		other.up(ctx, programs.Traefik3)
		defer other.down()
	}
	defer s.down()
	s.function.Kill()
	env := s.settings()
	env["LIVEROUTE_CONFIG"] = s.config(`{classes: {default: {}, flood: {traefikAPI: %s}}, tenants: {default: {host: %s},
 flood: {host: flood.example, classes: [flood], namespaces: [%s], tokenFile: %s%s}}}`, other.traefik.API, s.host, other.ns, s.config(floodToken), f.quota)
	s.function = must(stack.StartFunction(ctx, env))
	sample := func() (times samples) {
		for range 15 {
			name := unique("user")
			time.Sleep(200 * time.Millisecond) // as a caller that is no flood itself
			times.time(func() { mustCall(ctx, http.MethodPost, s.function.URL+"/v1/routes", s.route(name)) })
			s.delete(ctx, name) // or else its own table would slow it
		}
		return times
	}
	mustCall(ctx, http.MethodPost, s.function.URL+"/v1/routes", s.route("first")) // which takes the claim, and opens the connections
	awaitIdle()
	usual := sample()

	flooding, stop := context.WithTimeout(ctx, time.Minute)
	var next atomic.Int32
	var wg sync.WaitGroup
	for range f.inFlight {
		wg.Go(func() {
			for flooding.Err() == nil {
				f.send(flooding, s.function.URL, other, int(next.Add(1))-1)
			}
		})
	}
	first := sample()
	time.Sleep(8 * time.Second)
	later := sample()
	peak := statusField(s.function.Process, "VmHWM:") / 1024
	stop()
	wg.Wait()
	awaitIdle()
	after, during := sample(), max(first.median(), later.median())
	var floor samples
	for range 15 {
		name := unique("floor")
		time.Sleep(200 * time.Millisecond)
		floor.time(func() { s.floor(ctx, name) })
		s.removeFloor(ctx, name)
		awaitIdle()
	}
	where := map[bool]string{false: "a Traefik each", true: "one Traefik"}[oneTraefik]
	fmt.Printf("  %s: an add takes %.0f ms before, %.0f ms at first, %.0f ms later, and %.0f ms afterwards, when the floor is %.0f ms; %.0f MiB\n",
		where, usual.median(), first.median(), later.median(), after.median(), floor.median(), peak)
	fmt.Printf("    %.2f x the add before (at most 2: %s), and %.2f x the add afterwards\n", during/usual.median(), verdict(during <= 2*usual.median()), during/after.median())
}

// waits counts what requests ask of the API server and of Traefik while they wait for pods that never come.
func waits(ctx context.Context, cluster *stack.Cluster) {
	const from, window = 5 * time.Second, 15 * time.Second
	for _, n := range []int{1, 100} {
		s := newSite(ctx, cluster)
		s.up(ctx, programs.Traefik3)
		s.function.Kill()
		env := s.settings()
		var calls, questions *atomic.Int32
		env["KUBECONFIG"], calls, _ = s.counted()
		env["LIVEROUTE_TRAEFIK_API"], questions, _ = counting("http://"+s.traefik.API, http.DefaultTransport)
		s.function = must(stack.StartFunction(ctx, env))
		waiting, stop := context.WithTimeout(ctx, time.Minute)
		for i := range n {
			go statusOf(waiting, token, http.MethodPost, s.function.URL+"/v1/routes", fmt.Sprintf(toNobody, i))
		}
		time.Sleep(from)
		calls.Store(0)
		questions.Store(0)
		time.Sleep(window)
		perRequest := float64(calls.Load()) / window.Seconds() / float64(n)
		fmt.Printf("%d waiting for a selector's pods: %.1f API calls a second for each, and %.0f questions a second to Traefik for all (at most 2 calls: %s)\n",
			n, perRequest, float64(questions.Load())/window.Seconds(), verdict(perRequest <= 2))
		stop()
		s.down()
	}
}

// hubDeletes deletes a Hub's routes in a rush, behind Traefik's default throttle.
func hubDeletes(ctx context.Context, cluster *stack.Cluster) {
	s := newSite(ctx, cluster)
	s.forHub = true
	paths := s.fill(ctx, 300)
	s.up(ctx, programs.Traefik3, "--providers.providersthrottleduration=2s")
	defer s.down()
	awaitIdle()
	statuses, slowest := load{n: len(paths), send: func(url string, i int) int {
		return statusOf(ctx, token, http.MethodDelete, url+"/api/routes"+paths[i], "")
	}}.run(s.function.URL, 100)
	fmt.Printf("300 Hub deletes, 100 in flight: answers %v, the slowest after %.1f s (all 204, within 8 s: %s)\n",
		statuses, slowest.Seconds(), verdict(statuses[http.StatusNoContent] == len(paths) && slowest < 8*time.Second))
}

// config writes a file for the function, and returns its path.
func (s *site) config(format string, args ...any) string {
	path := filepath.Join(stack.Dir(), unique(s.ns))
	check(os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600))
	return path
}
