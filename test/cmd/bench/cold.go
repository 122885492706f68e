package main

import (
	"context"
	"fmt"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

// coldStart times a new process's first route against a warm one's.
func coldStart(ctx context.Context, cluster *stack.Cluster) {
	s := newSite(ctx, cluster)
	s.up(ctx, programs.Traefik3)
	defer s.down()
	var cold, warm, resident samples
	for range 15 {
		var f *stack.Function
		first, second := unique("cold"), unique("warm")
		awaitIdle()
		cold.time(func() {
			f = must(stack.StartFunction(ctx, s.settings()))
			s.add(ctx, f, first)
		})
		awaitIdle()
		warm.time(func() { s.add(ctx, f, second) })
		resident = append(resident, statusField(f.Process, "VmRSS:")/1024)
		f.Kill()
		s.delete(ctx, first)
		s.delete(ctx, second)
	}
	more := cold.median() - warm.median()
	fmt.Printf("process start to first route %.0f ms, warm %.0f ms: %.0f ms more (at most 100: %s)\n", cold.median(), warm.median(), more, verdict(more <= 100))
	fmt.Printf("resident when idle: %.0f MiB (under 64: %s)\n", resident.median(), verdict(resident.median() < 64))
}
