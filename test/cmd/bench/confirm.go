package main

import (
	"context"
	"fmt"
	"net"

	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

// way is one value of LIVEROUTE_CONFIRM, with what it writes into each route.
type way struct {
	name string
	kit  record.TrialRules
}

var ways = []way{{"auto", record.Badge}, {"traffic", record.AllTrials}}

// confirms times each way to confirm. Each has a Traefik and a table of its own, so it pays for its own rules.
// So does its floor.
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
	adds, deletes, floors := map[string]*samples{}, map[string]*samples{}, map[string]*samples{}
	for name, s := range sites {
		s.up(ctx, line)
		defer s.down()
		adds[name], deletes[name], floors[name] = &samples{}, &samples{}, &samples{}
	}
	for range n {
		for _, w := range ways {
			s, name, floor := sites[w.name], unique("user"), unique("floor")
			awaitIdle()
			adds[w.name].time(func() { s.add(ctx, s.function, name) })
			awaitIdle()
			deletes[w.name].time(func() { s.delete(ctx, name) })
			awaitIdle()
			floors[w.name].time(func() { s.floor(ctx, floor) })
			s.removeFloor(ctx, floor)
		}
	}
	size, auto := sites["auto"].size, adds["auto"].median()
	fmt.Printf("%s, %d routes\n", line, size)
	for _, w := range ways {
		add, floor := adds[w.name].median(), floors[w.name].median()
		fmt.Printf("  %s: add %.1f ms, floor %.1f ms: %.2f x; delete %.1f ms\n", w.name, add, floor, add/floor, deletes[w.name].median())
	}
	if size > 0 {
		fmt.Printf("  auto within 1.25 x its floor + 5 ms: %s\n", verdict(auto <= 1.25*floors["auto"].median()+5))
	}
}

func portOf(address string) string {
	_, port, err := net.SplitHostPort(address)
	check(err)
	return port
}
