package main

import (
	"context"
	"fmt"
	"net"

	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

// way is one value of LIVEROUTE_CONFIRM, with what it writes into each route.
type way struct {
	name string
	kit  trial.Kit
}

var ways = []way{{"api", trial.None}, {"auto", trial.Badge}, {"traffic", trial.Full}}

// confirms times each way to confirm. Each has a Traefik and a table of its own, so it pays for its own rules.
// The floor has a table of api's, whose routes are as small as they can be.
func confirms(ctx context.Context, cluster *stack.Cluster) {
	sites := map[string]*site{}
	for _, w := range ways {
		sites[w.name] = newSite(ctx, cluster)
		sites[w.name].way = w
	}
	for _, size := range []struct{ routes, samples int }{{0, 61}, {500, 21}} {
		for _, s := range sites {
			s.fill(ctx, size.routes)
		}
		for _, line := range lines {
			confirmsAt(ctx, sites, line, size.samples)
		}
	}
}

func confirmsAt(ctx context.Context, sites map[string]*site, line programs.Program, n int) {
	adds, deletes := map[string]*samples{"floor": {}}, map[string]*samples{}
	for name, s := range sites {
		s.up(ctx, line)
		defer s.down()
		adds[name], deletes[name] = &samples{}, &samples{}
	}
	plain := sites["api"]
	for range n {
		for _, w := range ways {
			s, name := sites[w.name], unique("user")
			awaitIdle()
			adds[w.name].time(func() { s.add(ctx, s.function, name) })
			awaitIdle()
			deletes[w.name].time(func() { s.delete(ctx, name) })
		}
		name := unique("floor")
		awaitIdle()
		adds["floor"].time(func() { plain.floor(ctx, name) })
		plain.removeFloor(ctx, name)
	}
	floor, api, auto := adds["floor"].median(), adds["api"].median(), adds["auto"].median()
	fmt.Printf("%s, %d routes: floor %.1f ms\n", line, plain.size, floor)
	for _, w := range ways {
		add := adds[w.name].median()
		fmt.Printf("  %s: add %.1f ms, %.2f x the floor; delete %.1f ms\n", w.name, add, add/floor, deletes[w.name].median())
	}
	if plain.size == 0 {
		fmt.Printf("  auto takes %.1f ms more than api (at most 5: %s)\n", auto-api, verdict(auto <= api+5))
	} else {
		fmt.Printf("  auto within 1.25 x the floor + 5 ms: %s\n", verdict(auto <= 1.25*floor+5))
	}
}

func portOf(address string) string {
	_, port, err := net.SplitHostPort(address)
	check(err)
	return port
}
