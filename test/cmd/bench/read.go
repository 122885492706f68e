package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

// reads times what reads the whole table, from a new process. The routes are as the default settings write them, and only the sweep has a Traefik.
func reads(ctx context.Context, cluster *stack.Cluster) {
	s := newSite(ctx, cluster)
	env := map[string]string{"KUBECONFIG": s.kubeconfig, "LIVEROUTE_TOKEN": token, "LIVEROUTE_TRAEFIK_API": "127.0.0.1:1"}
	cold := func(method, path string, n int) (ms, peakMiB float64, answer string) {
		var times, peaks samples
		for range n {
			var f *stack.Function
			times.time(func() {
				f = must(stack.StartFunction(ctx, env))
				answer = mustCall(ctx, method, f.URL+path, "")
			})
			peaks = append(peaks, statusField(f.Process, "VmHWM:")/1024)
			f.Kill()
		}
		return times.median(), peaks.median(), answer
	}
	var perRoute []float64
	for _, size := range []int{1250, 2500, 5000} {
		s.fill(ctx, size)
		awaitIdle()
		ms, peak, answer := cold(http.MethodGet, "/v1/routes", 5)
		perRoute = append(perRoute, ms/float64(strings.Count(answer, `"revision"`)))
		fmt.Printf("listing %d routes: %.0f ms, %.0f MiB (under 1 s and 150 MiB: %s)\n", size, ms, peak, verdict(ms < 1000 && peak < 150))
	}
	fmt.Printf("time for each route at 5000 against 1250: %.2f x (at most 1: %s)\n", perRoute[2]/perRoute[0], verdict(perRoute[2] <= perRoute[0]))
	ms, peak, _ := cold(http.MethodGet, "/api/routes", 3)
	fmt.Printf("the Hub's listing among %d routes: %.0f ms, %.0f MiB\n", s.size, ms, peak)

	s.up(ctx, programs.Traefik2)
	defer s.down()
	sweepThrough(ctx, s.function)
	awaitIdle()
	env = s.settings()
	var calls, writes *atomic.Int32
	env["KUBECONFIG"], calls, writes = s.counted()
	ms, peak, answer := cold(http.MethodPost, "/v1/sweep", 1)
	healthy := strings.Contains(answer, fmt.Sprintf(`"complete":true,"checked":%d,"repaired":[]`, s.size))
	fmt.Printf("sweep of %d routes: %.0f ms, %.0f MiB, %d API calls, %d writes (no write, no call for each route: %s)\n",
		s.size, ms, peak, calls.Load(), writes.Load(), verdict(healthy && writes.Load() == 0 && int(calls.Load()) < s.size/100))
}
