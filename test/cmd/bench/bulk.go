package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// applies times `liveroute apply` of 1,000 routes, each to a pod of its own, in turns with the floor.
func applies(ctx context.Context, cluster *stack.Cluster) {
	for _, line := range lines {
		appliesOn(ctx, cluster, line)
	}
}

func appliesOn(ctx context.Context, cluster *stack.Cluster, line programs.Program) {
	const n = 1000
	var ours, floor, deletes samples
	for _, isOurs := range slices.Repeat([]bool{true, false, false, true}, 2) {
		s := newSite(ctx, cluster)
		ips := s.pods(ctx, n)
		s.up(ctx, line)
		what, times, run := "floor", &floor, func() { s.floorOfMany(ctx, ips) }
		if isOurs {
			what, times, run = "apply", &ours, func() { s.withFile(ctx, "apply", "ready", ips) }
		}
		s.timeWithCosts(what, times, run)
		if isOurs && deletes == nil {
			s.timeWithCosts("delete", &deletes, func() { s.withFile(ctx, "delete", "deleted", ips) })
		}
		s.down()
	}
	ratio := ours.median() / floor.median()
	fmt.Printf("%s, apply of %d routes: %.1f s, floor %.1f s: %.2f x (at most 1.5: %s)\n", line, n, ours.median()/1000, floor.median()/1000, ratio, verdict(ratio <= 1.5))
}

// timeWithCosts takes a sample on an idle stack, and prints who spent the time.
func (s *site) timeWithCosts(what string, times *samples, run func()) {
	awaitIdle()
	before := cpu(s.cluster.APIServer)
	times.time(run)
	fmt.Printf("  %s: %.1f s; processor time of Traefik %s, the API server %s, the function %s\n",
		what, (*times)[len(*times)-1]/1000, cpu(s.traefik.Process), cpu(s.cluster.APIServer)-before, cpu(s.function.Process))
}

// pods makes n more pods, and returns their addresses.
func (s *site) pods(ctx context.Context, n int) []string {
	ips := make([]string, n)
	each(ips, 16, func(i int, _ string) {
		ips[i] = sandbox.NewIP()
		must(s.cluster.CreatePod(ctx, s.ns, fmt.Sprint("user-", i), nil, ips[i]))
	})
	return ips
}

// withFile runs a command on a file with a route to each address. Its output must have a word for each.
func (s *site) withFile(ctx context.Context, command, word string, ips []string) {
	var file strings.Builder
	for i, ip := range ips {
		fmt.Fprintf(&file, "- {path: /user/u%d, target: '%s:%d'}\n", i, ip, backendPort)
	}
	cmd := exec.CommandContext(ctx, stack.Binary(), command, "-f", "-", "--url", s.function.URL, "--token", token)
	cmd.Stdin = strings.NewReader(file.String())
	if done := strings.Count(must(stack.Output(cmd)), word); done != len(ips) {
		check(fmt.Errorf("only %d routes are %s", done, word))
	}
}

// floorOfMany writes all objects by hand, and only then waits for each route's first proxied byte.
func (s *site) floorOfMany(ctx context.Context, ips []string) {
	each(ips, 10, func(i int, ip string) { s.writeByHand(ctx, fmt.Sprint("u", i), ip) })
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
