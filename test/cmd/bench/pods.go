package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

// podRoutes times routes to pods of their own, at the defaults of the function and of the controller manager, which fills in their endpoints.
func podRoutes(ctx context.Context, cluster *stack.Cluster) {
	for _, line := range lines {
		var adds, floors, apply, floor samples
		s, ips := atDefaults(ctx, cluster, line, 41)
		for i, ip := range ips {
			name, byHand := fmt.Sprint("u", i), unique("floor")
			awaitIdle()
			adds.time(func() {
				mustCall(ctx, http.MethodPost, s.function.URL+"/v1/routes", fmt.Sprintf(`{"path": "/user/%s", "target": "%s:%d"}`, name, ip, backendPort))
				mustCall(ctx, http.MethodGet, s.page(name), "")
			})
			s.delete(ctx, name)
			awaitIdle()
			floors.time(func() { s.floor(ctx, byHand) })
			s.removeFloor(ctx, byHand)
		}
		s.down()
		fmt.Printf("%s: add %.1f ms, floor %.1f ms: %.2f x\n", line, adds.median(), floors.median(), adds.median()/floors.median())

		s, ips = atDefaults(ctx, cluster, line, 1000)
		s.timeWithCosts("apply", &apply, func() { s.withFile(ctx, "apply", "ready", ips) })
		s.down()
		s = newSite(ctx, cluster)
		s.up(ctx, line)
		s.timeWithCosts("floor", &floor, func() { s.floorOfMany(ctx, ips) })
		s.down()
		fmt.Printf("%s: apply of %d routes %.1f s, floor %.1f s: %.2f x\n", line, len(ips), apply[0]/1000, floor[0]/1000, apply[0]/floor[0])
	}
}

// atDefaults starts a site with n pods, whose function has its default timeout and evidence.
func atDefaults(ctx context.Context, cluster *stack.Cluster, line programs.Program, n int) (*site, []string) {
	s := newSite(ctx, cluster)
	s.timeout = ""
	ips := s.pods(ctx, n)
	s.up(ctx, line)
	return s, ips
}
