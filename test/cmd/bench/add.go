package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

// tableSizes gives the number of samples at each size, which is less where each takes seconds.
var tableSizes = []struct{ routes, samples int }{{0, 61}, {500, 41}, {5000, 7}}

// mostForTraffic is the largest table on which the way traffic is measured too.
const mostForTraffic = 500

// adds times an add to a new pod as the table grows. Each way, and the floor, has a Traefik and a table of its own.
func adds(ctx context.Context, cluster *stack.Cluster) {
	auto, traffic, byHand := newSite(ctx, cluster), newSite(ctx, cluster), newSite(ctx, cluster)
	traffic.way = ways[1]
	for _, size := range tableSizes {
		sites := []*site{auto}
		if size.routes <= mostForTraffic {
			sites = append(sites, traffic)
		}
		for _, s := range sites {
			s.fill(ctx, size.routes)
		}
		byHand.fillByHand(ctx, size.routes)
		for _, line := range lines {
			addsAt(ctx, sites, byHand, line, size.samples)
		}
	}
}

func addsAt(ctx context.Context, sites []*site, byHand *site, line programs.Program, n int) {
	awaitIdle()
	for _, s := range append(sites, byHand) {
		s.up(ctx, line)
		defer s.down()
	}
	times := map[string]*samples{}
	timed := func(what string, do func()) {
		awaitIdle()
		times[what] = cmp.Or(times[what], &samples{})
		times[what].time(do)
	}
	auto, store := sites[0], sites[0].store()
	for range n {
		name := unique("user")
		for _, s := range sites {
			body := fmt.Sprintf(`{"path": "/user/%s", "target": "%s:%d"}`, name, s.pod(ctx, name), backendPort)
			timed(s.way.name, func() {
				mustCall(ctx, http.MethodPost, s.function.URL+"/v1/routes", body)
				mustCall(ctx, http.MethodGet, s.page(name), "")
			})
			timed(s.way.name+" delete", func() { s.delete(ctx, name) })
		}
		byHand.pod(ctx, name)
		timed("floor", func() { byHand.floorTo(ctx, name, name) })
		byHand.removeFloor(ctx, name)

		name = unique("user")
		auto.pod(ctx, name)
		pod := must(store.Pod(ctx, auto.ns, name))
		timed("unchecked", func() {
			auto.writeUnchecked(ctx, store, pod, "/user/"+name)
			awaitPage(ctx, auto.page(name))
		})
		auto.delete(ctx, name)
	}

	floor, most := times["floor"].median(), map[bool]float64{true: 1.5, false: 1.25}[byHand.size == 0]
	fmt.Printf("%s, %d routes: floor %.1f ms, in %.0f MiB\n", line, byHand.size, floor, statusField(byHand.traefik.Process, "VmHWM:")/1024)
	unchecked := times["unchecked"].median()
	fmt.Printf("  auto's writes alone: %.1f ms, %.2f x\n", unchecked, unchecked/floor)
	for _, s := range sites {
		add := times[s.way.name].median()
		fmt.Printf("  %s: add %.1f ms, %.2f x (at most %.2f x + 5 ms: %s); delete %.1f ms; Traefik in %.0f MiB\n",
			s.way.name, add, add/floor, most, verdict(add <= most*floor+5), times[s.way.name+" delete"].median(), statusField(s.traefik.Process, "VmHWM:")/1024)
	}
}

// peerAdds times an add to an empty table beside the peers'.
func peerAdds(ctx context.Context, cluster *stack.Cluster) {
	s := newSite(ctx, cluster)
	s.up(ctx, programs.Traefik3)
	defer s.down()
	rivals := startPeers(ctx, programs.Traefik3, s.target(), 0)
	defer rivals.stop()
	var ours samples
	theirs := map[string]*samples{chp: {}, traefikProxy: {}}
	for range 11 {
		name := unique("user")
		awaitIdle()
		ours.time(func() { s.add(ctx, s.function, name) })
		for peer, times := range theirs {
			awaitIdle()
			times.time(func() { rivals.add(ctx, peer, name) })
		}
		s.delete(ctx, name)
		rivals.call(ctx, http.MethodDelete, traefikProxy, name)
	}
	for peer, times := range theirs {
		fmt.Printf("%s: %.1f ms, %.2f x liveroute's %.1f ms\n", peer, times.median(), times.median()/ours.median(), ours.median())
	}
}
