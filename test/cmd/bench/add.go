package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

// tableSizes gives the number of samples at each size, which is less where each takes seconds.
var tableSizes = []struct{ routes, samples int }{{0, 41}, {500, 21}, {2000, 11}, {5000, 9}}

// adds times one add against the floor and the peers as the table grows.
func adds(ctx context.Context, cluster *stack.Cluster) {
	s := newSite(ctx, cluster)
	for _, size := range tableSizes {
		s.fill(ctx, size.routes)
		for _, line := range lines {
			s.addsAt(ctx, line, size.samples)
		}
	}
}

func (s *site) addsAt(ctx context.Context, line programs.Program, n int) {
	s.up(ctx, line)
	defer s.down()
	var rivals *peers
	var names []string
	if s.size <= 500 {
		rivals, names = startPeers(ctx, line, s.target(), s.size), []string{chp, traefikProxy}
		defer rivals.stop()
	}
	times := map[string]*samples{"ours": {}, "unchanged": {}, "floor": {}, chp: {}, traefikProxy: {}}
	timed := func(what string, do func()) {
		awaitIdle()
		times[what].time(do)
	}
	for range n {
		name, floor := unique("user"), unique("floor")
		timed("ours", func() { s.add(ctx, s.function, name) })
		timed("unchanged", func() { mustCall(ctx, http.MethodPost, s.function.URL+"/v1/routes", s.route(name)) })
		timed("floor", func() { s.floor(ctx, floor) })
		for _, peer := range names {
			timed(peer, func() { rivals.add(ctx, peer, name) })
		}
		if s.size == 0 { // elsewhere, a few more routes make no difference
			s.delete(ctx, name)
			s.removeFloor(ctx, floor)
			rivals.call(ctx, http.MethodDelete, traefikProxy, name)
		}
	}

	ours, floor, unchanged := times["ours"].median(), times["floor"].median(), times["unchanged"].median()
	fmt.Printf("%s, %d routes, %.0f MiB at its peak\n", line, s.size, statusField(s.traefik.Process, "VmHWM:")/1024)
	fmt.Printf("  add %.1f ms, floor %.1f ms: %.2f x (at most 1.25 x + 5 ms: %s)\n", ours, floor, ours/floor, verdict(ours <= 1.25*floor+5))
	fmt.Printf("  unchanged add %.1f ms: %.2f of a first (at most 0.5: %s)\n", unchanged, unchanged/ours, verdict(unchanged <= ours/2))
	if want, compared := map[int]float64{0: 20, 500: 5}[s.size]; compared {
		peer := times[traefikProxy].median()
		fmt.Printf("  jupyterhub-traefik-proxy %.0f ms: %.1f x an add (at least %.0f: %s)\n", peer, peer/ours, want, verdict(peer >= want*ours))
		fmt.Printf("  configurable-http-proxy %.1f ms: %.2f of an add\n", times[chp].median(), times[chp].median()/ours)
	}
}
