package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// applies times `liveroute apply` of 1,000 routes, each to a pod or a plain address of its own, in turns with the floor.
func applies(ctx context.Context, cluster *stack.Cluster) {
	const n = 1000
	for _, line := range lines {
		for _, toPods := range []bool{false, true} {
			var ours, floor samples
			turns := slices.Repeat([]bool{true, false, false, true}, 3)
			if toPods { // whose time hardly varies
				turns = turns[:2]
			}
			for _, isOurs := range turns {
				s := newSite(ctx, cluster)
				s.targetCIDRs = "0.0.0.0/0"
				ips := make([]string, n)
				each(ips, 16, func(i int, _ string) {
					if ips[i] = sandbox.NewIP(); toPods {
						ips[i] = s.pod(ctx, fmt.Sprint("u", i))
					}
				})
				s.up(ctx, line)
				if isOurs {
					s.timeWithCosts("apply", &ours, func() { s.apply(ctx, ips) })
				} else {
					s.timeWithCosts("floor", &floor, func() { s.floorOfMany(ctx, ips, toPods) })
				}
				s.down()
			}
			ratio := ours.median() / floor.median()
			fmt.Printf("%s, apply of %d routes to %s: %.1f s, floor %.1f s: %.2f x (at most 1.25: %s)\n",
				line, n, map[bool]string{false: "addresses", true: "pods"}[toPods], ours.median()/1000, floor.median()/1000, ratio, verdict(ratio <= 1.25))
		}
	}
}

// timeWithCosts takes a sample on an idle stack, and prints who spent the time.
func (s *site) timeWithCosts(what string, times *samples, run func()) {
	awaitIdle()
	before := cpu(s.cluster.APIServer)
	times.time(run)
	fmt.Printf("  %s: %.1f s; processor time of Traefik %s, the API server %s, the function %s\n",
		what, (*times)[len(*times)-1]/1000, cpu(s.traefik.Process), cpu(s.cluster.APIServer)-before, cpu(s.function.Process))
}

// apply applies a file with a route to each address.
func (s *site) apply(ctx context.Context, ips []string) {
	var file strings.Builder
	for i, ip := range ips {
		fmt.Fprintf(&file, "- {path: /user/u%d, target: '%s:%d'}\n", i, ip, backendPort)
	}
	cmd := exec.CommandContext(ctx, stack.Binary(), "apply", "-f", "-", "--url", s.function.URL, "--token", token)
	cmd.Stdin = strings.NewReader(file.String())
	if done := strings.Count(must(stack.Output(cmd)), "ready"); done != len(ips) {
		check(fmt.Errorf("only %d routes are ready", done))
	}
}

// floorOfMany writes all objects by hand, and only then waits for each route's first proxied byte.
func (s *site) floorOfMany(ctx context.Context, ips []string, toPods bool) {
	each(ips, 10, func(i int, ip string) {
		if name := fmt.Sprint("u", i); toPods {
			s.writeByHand(ctx, name, name, selectorByHand)
		} else {
			s.writeByHand(ctx, name, ip, addressByHand...)
		}
	})
	awaitPage(ctx, s.page(fmt.Sprint("u", len(ips)-1)))
	each(ips, 10, func(i int, _ string) { awaitPage(ctx, s.page(fmt.Sprint("u", i))) })
}

// each is inFlight for the items of a list.
func each[T any](items []T, atOnce int, do func(int, T)) {
	var next atomic.Int32
	inFlight(len(items), atOnce, func() {
		i := int(next.Add(1)) - 1
		do(i, items[i])
	})
}
