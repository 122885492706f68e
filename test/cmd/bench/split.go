package main

import (
	"context"
	"fmt"
	"strings"
	"syscall"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

// splits times an add among 5,000 routes that are divided up, against the floor with all in one namespace and one Traefik.
func splits(ctx context.Context, cluster *stack.Cluster) {
	const routes = 5000
	whole := newSite(ctx, cluster)
	must(cluster.Kubectl(ctx, "", "-n", whole.ns, "label", "tlsstores.traefik.io", "default", "half=a"))
	whole.timeout = "4m"
	half := *whole
	half.labels = "half=a"
	half.fill(ctx, routes/2)
	whole.size = half.size
	whole.fill(ctx, routes)

	var tenth *site
	var namespaces []string
	for range 10 {
		if tenth != nil { // Traefik takes only one default store
			must(cluster.Kubectl(ctx, "", "-n", tenth.ns, "delete", "tlsstores.traefik.io", "default"))
		}
		tenth = newSite(ctx, cluster)
		tenth.fill(ctx, routes/10)
		namespaces = append(namespaces, tenth.ns)
	}
	for _, line := range lines {
		whole.up(ctx, line, "--api.debug=true")
		whole.profileAdds(ctx, line)
		tenth.up(ctx, line, "--providers.kubernetescrd.namespaces="+strings.Join(namespaces, ","))
		half.up(ctx, line, "--providers.kubernetescrd.labelselector="+half.labels)
		compareSplits(ctx, line, whole, map[string]*site{"in ten namespaces": tenth, "in two classes": &half})
	}
}

func compareSplits(ctx context.Context, line programs.Program, whole *site, others map[string]*site) {
	// Two of the Traefiks watch one namespace, and must not compete for the processor.
	alone := func(s *site, times *samples, do func()) {
		s.traefik.Signal(syscall.SIGCONT)
		awaitIdle()
		times.time(do)
		s.traefik.Signal(syscall.SIGSTOP)
	}
	times, floor := map[*site]*samples{}, samples{}
	for _, s := range others {
		times[s] = &samples{}
		s.traefik.Signal(syscall.SIGSTOP)
	}
	for range 5 {
		alone(whole, &floor, func() { whole.floor(ctx, unique("floor")) })
		for _, s := range others {
			alone(s, times[s], func() { s.add(ctx, s.function, unique("user")) })
		}
	}
	for how, s := range others {
		ratio := times[s].median() / floor.median()
		fmt.Printf("%s, 5000 routes %s: add %.0f ms, undivided floor %.0f ms: %.2f x (aim 0.5: %s)\n", line, how, times[s].median(), floor.median(), ratio, verdict(ratio <= 0.5))
		s.down()
	}
	whole.down()
}
