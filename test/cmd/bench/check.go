package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

// checks times a listing that gives each of 2,000 routes its state, on two replicas, beside one that gives none.
func checks(ctx context.Context, cluster *stack.Cluster) {
	s := newSite(ctx, cluster)
	paths := s.fill(ctx, 2000)
	for _, line := range lines {
		for _, scheme := range []string{"http", "https"} {
			s.checksOn(ctx, line, scheme, paths[len(paths)-1])
		}
	}
}

func (s *site) checksOn(ctx context.Context, line programs.Program, scheme, lastPath string) {
	var flags, apis []string
	if scheme == "https" {
		flags = []string{"--entrypoints.web.http.tls=true"}
	}
	for range 2 {
		s.traefik = must(stack.StartTraefik(ctx, line, s.cluster.Kubeconfig, []string{s.ns}, flags...))
		defer s.traefik.Kill()
		check(s.traefik.Ready(ctx))
		awaitPage(ctx, scheme+"://"+s.traefik.Web+lastPath)
		apis = append(apis, s.traefik.API)
	}
	env := s.settings()
	env["LIVEROUTE_TRAEFIK_API"], env["LIVEROUTE_PUBLIC_URL"] = strings.Join(apis, ","), scheme+"://hub.example"
	f := must(stack.StartFunction(ctx, env))
	defer f.Kill()
	var plain, checked samples
	ready := s.size
	for range 5 {
		awaitIdle()
		plain.time(func() { mustCall(ctx, http.MethodGet, f.URL+"/v1/routes", "") })
		awaitIdle()
		checked.time(func() {
			ready = min(ready, strings.Count(mustCall(ctx, http.MethodGet, f.URL+"/v1/routes?check=true", ""), `"state":"ready"`))
		})
	}
	fmt.Printf("%s, %s, %s: %.0f ms with states, %.0f ms without: %.1f x; at least %d of %d ready; %.0f MiB (all, within 5 s: %s)\n",
		line, s.way.name, scheme, checked.median(), plain.median(), checked.median()/plain.median(), ready, s.size,
		statusField(f.Process, "VmHWM:")/1024, verdict(ready == s.size && checked.median() <= 5000))
}
