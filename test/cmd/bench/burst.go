package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/liveroute/liveroute/test/stack"
)

// bursts times many single adds at once, in turns with the floor, and with a floor that keeps the promise too.
func bursts(ctx context.Context, cluster *stack.Cluster) {
	const n = 500
	type runner struct {
		name  string
		add   func(s *site, ctx context.Context, name string)
		times samples
	}
	for _, line := range lines {
		ours := &runner{name: "liveroute", add: func(s *site, ctx context.Context, name string) { s.add(ctx, s.function, name) }}
		floor, careful := &runner{name: "floor", add: (*site).floor}, &runner{name: "careful floor", add: (*site).carefulFloor}
		for _, r := range slices.Repeat([]*runner{ours, careful, floor, floor, careful, ours}, 2) {
			s := newSite(ctx, cluster)
			s.up(ctx, line)
			s.timeWithCosts(r.name, &r.times, func() { inFlight(n, 10, func() { r.add(s, ctx, unique("user")) }) })
			s.down()
		}
		rate := func(r *runner) float64 { return n * 1000 / r.times.median() }
		ratio := rate(ours) / rate(floor)
		fmt.Printf("%s, %d adds with 10 in flight: %.0f a second, floor %.0f: %.2f x (at least 0.8: %s); careful floor %.0f: %.2f x the floor\n",
			line, n, rate(ours), rate(floor), ratio, verdict(ratio >= 0.8), rate(careful), rate(careful)/rate(floor))
	}
}
