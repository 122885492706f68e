package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

// hubListing times a new instance's answer to a Hub that lists its 20,000 routes. No Traefik runs.
func hubListing(ctx context.Context, cluster *stack.Cluster) {
	s := newSite(ctx, cluster)
	s.forHub, s.data = true, []byte(`{"user":"someone","server_name":""}`)
	const size = 20_000
	s.fill(ctx, size)
	var times, peaks samples
	listed := size
	for range 5 {
		awaitIdle()
		f := must(stack.StartFunction(ctx, map[string]string{
			"KUBECONFIG": s.kubeconfig, "LIVEROUTE_TOKEN": token, "LIVEROUTE_TRAEFIK_API": "127.0.0.1:1", "GOMEMLIMIT": fmt.Sprint(memoryCap / 2),
		}))
		times.time(func() {
			_, answer := call(ctx, http.MethodGet, f.URL+"/api/routes", "")
			listed = min(listed, strings.Count(answer, `"target"`))
		})
		peaks = append(peaks, statusField(f.Process, "VmHWM:")/1024)
		fmt.Printf("  %.0f ms; processor time of the function %s\n", times[len(times)-1], cpu(f.Process))
		f.Kill()
	}
	fmt.Printf("the Hub's listing of %d routes: %.0f ms, %.0f MiB (whole each time, and under %d MiB: %s)\n",
		size, times.median(), peaks.median(), mostMiB, verdict(listed == size && peaks.median() < mostMiB))
}

// activities times listings with and without activity. Every route has had a request since the listing before, through each of two replicas.
func activities(ctx context.Context, cluster *stack.Cluster) {
	const size = 2000
	s := newSite(ctx, cluster)
	s.forHub = true
	paths := s.fill(ctx, size)
	for _, line := range lines {
		var replicas [2]*stack.Traefik
		for i := range replicas {
			s.traefik = must(stack.StartTraefik(ctx, line, cluster.Kubeconfig, []string{s.ns}, "--metrics.prometheus=true"))
			check(s.traefik.Ready(ctx))
			awaitPage(ctx, "http://"+s.traefik.Web+paths[0])
			replicas[i] = s.traefik
		}
		env := s.settings()
		env["LIVEROUTE_TRAEFIK_API"] = replicas[0].API + "," + replicas[1].API
		without := must(stack.StartFunction(ctx, env))
		env["LIVEROUTE_TRAEFIK_METRICS_PORT"] = portOf(s.traefik.API)
		with := must(stack.StartFunction(ctx, env))
		for _, listing := range []string{"/api/routes", "/v1/routes"} {
			var plain, active samples
			var answer string
			for range 7 {
				var next atomic.Int32
				inFlight(2*size, 8, func() {
					i := int(next.Add(1))
					mustCall(ctx, http.MethodGet, "http://"+replicas[i%2].Web+paths[i/2%size], "")
				})
				awaitIdle()
				plain.time(func() { mustCall(ctx, http.MethodGet, without.URL+listing, "") })
				awaitIdle()
				active.time(func() { answer = mustCall(ctx, http.MethodGet, with.URL+listing, "") })
			}
			ratio, seen := active.median()/plain.median(), strings.Count(answer, `"last_activity"`)+strings.Count(answer, `"lastActivity"`)
			fmt.Printf("%s, %s: %.0f ms with the activity of %d routes, %.0f ms without: %.2f x (at most 2: %s)\n",
				line, listing, active.median(), seen, plain.median(), ratio, verdict(ratio <= 2 && seen == size))
		}
		for _, p := range []*stack.Process{without.Process, with.Process, replicas[0].Process, replicas[1].Process} {
			p.Kill()
		}
	}
}

// patterns counts and times what reads the whole table, where each route has a namespace of its own.
func patterns(ctx context.Context, cluster *stack.Cluster) {
	s := newSite(ctx, cluster)
	s.forHub = true
	config := s.config("tenants: {default: {namespaces: [%s, 'user-*']}}", s.ns)
	kubeconfig, calls, _ := s.counted()
	s.kubeconfig = kubeconfig
	write := s.writer(ctx)
	for _, size := range []int{10, 1000} {
		inFlight(size-s.size, 16, func() {
			namespace := unique("user")
			must(cluster.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{}))
			must(cluster.CreatePod(ctx, namespace, "backend", nil, s.ip))
			write(namespace)
		})
		s.size = size
		s.traefik = must(stack.StartTraefik(ctx, programs.Traefik2, cluster.Kubeconfig, nil, "--providers.kubernetescrd=true"))
		check(s.traefik.Ready(ctx))
		env := s.settings()
		env["LIVEROUTE_CONFIG"] = config
		f := must(stack.StartFunction(ctx, env))
		s.function = f
		sweepThrough(ctx, f)
		for _, request := range []struct{ method, path string }{
			{http.MethodGet, "/api/routes"}, {http.MethodGet, "/v1/routes"}, {http.MethodPost, "/v1/sweep"},
		} {
			var times samples
			var answer string
			for range 5 {
				awaitIdle()
				calls.Store(0)
				times.time(func() { answer = mustCall(ctx, request.method, f.URL+request.path, "") })
			}
			whole := strings.Count(answer, `"target"`) == size || strings.Contains(answer, fmt.Sprintf(`"complete":true,"checked":%d,`, size))
			fmt.Printf("%d namespaces, %s: %.0f ms, %d API calls (whole, and no call for each: %s)\n",
				size, request.path, times.median(), calls.Load(), verdict(whole && calls.Load() < 50))
		}
		s.down()
	}
}
