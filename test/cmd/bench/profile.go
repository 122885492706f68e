package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/liveroute/liveroute/test/programs"
)

// costs are the parts of Traefik's work, each by a function on its stack. The first that matches counts.
var costs = [][2]string{
	{"finding EndpointSlices", "GetEndpointSlicesForService"},
	{"parsing rules", "predicate."},
	{"compiling patterns", "regexp.Compile"},
	{"hashing the table", "hashstructure"},
	{"copying the table", "dynamic.(*Configuration).DeepCopy"},
	{"reading objects", "loadConfigurationFromCRD"},
	{"building routers", "CreateRouters"},
	{"collecting garbage", "gcBgMarkWorker"},
}

// profileAdds prints how many times Traefik rebuilds its table for an add, and where its time goes.
func (s *site) profileAdds(ctx context.Context, line programs.Program) {
	// Traefik complains of this route once in each rebuild.
	check(s.cluster.Apply(ctx, fmt.Sprintf(`{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: counter, namespace: %s},
 spec: {routes: [{kind: Rule, match: 'Path("/counter")', services: [{name: rebuild-counter, port: 80}]}]}}`, s.ns)))
	rebuilds := func() int {
		awaitIdle()
		return strings.Count(s.traefik.Log(), "/rebuild-counter")
	}
	const window = 15 * time.Second
	before, adds, answer := rebuilds(), 0, make(chan string)
	go func() {
		answer <- mustCall(ctx, http.MethodGet, fmt.Sprint("http://", s.traefik.API, "/debug/pprof/profile?seconds=", window.Seconds()), "")
	}()
	var after int
	for start := time.Now(); time.Since(start) < window; adds++ {
		s.add(ctx, s.function, unique("user"))
		after = rebuilds()
	}
	shares, total := map[string]int64{}, int64(0)
	for _, sample := range must(profile.Parse(bytes.NewBufferString(<-answer))).Sample {
		var stack strings.Builder
		for _, location := range sample.Location {
			for _, line := range location.Line {
				stack.WriteString(line.Function.Name)
			}
		}
		if i := slices.IndexFunc(costs, func(cost [2]string) bool { return strings.Contains(stack.String(), cost[1]) }); i >= 0 {
			shares[costs[i][0]] += sample.Value[0]
		}
		total += sample.Value[0]
	}
	fmt.Printf("%s, %d routes: %.1f rebuilds an add. Its processor time:", line, s.size, float64(after-before)/float64(adds))
	for _, cost := range costs {
		fmt.Printf(" %s %d%%;", cost[0], 100*shares[cost[0]]/total)
	}
	fmt.Println()
}
