package main

import (
	"context"
	"fmt"

	"github.com/liveroute/liveroute/test/stack"
)

func adds(ctx context.Context, cluster *stack.Cluster) {
	s := newSite(ctx, cluster)
	for _, line := range lines {
		s.up(ctx, line)
		var ours, floor samples
		for range 31 {
			a, b := unique("ours"), unique("floor")
			awaitIdle(s.traefik.Process)
			ours.time(func() { s.add(ctx, s.function, a) })
			s.delete(ctx, a)
			awaitIdle(s.traefik.Process)
			floor.time(func() { s.floor(ctx, b) })
			s.removeFloor(ctx, b)
		}
		fmt.Printf("%s: add %.1f ms, floor %.1f ms, ratio %.2f: %s\n", line, ours.median(), floor.median(),
			ours.median()/floor.median(), verdict(ours.median() <= 1.5*floor.median()+10))
		s.down()
	}
}
