package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

// statusPause lets Traefik earn back the calls that a sample's statuses took. It allows itself five a second, and applies nothing while it waits for one.
const statusPause = time.Second

// gateways times routes on a Gateway against a hand-written HTTPRoute in the same table.
func gateways(ctx context.Context, cluster *stack.Cluster) {
	s := newSite(ctx, cluster)
	s.way.name, s.record = "traffic", httpRouteByHand
	check(cluster.ApplyGateway(ctx, s.ns, `{name: web, protocol: HTTP, port: 8000}`))
	check(cluster.Grant(ctx, s.ns, s.ns, "liveroute-traefik"))
	s.traefik = must(stack.StartTraefik(ctx, programs.Traefik3, cluster.Kubeconfig, []string{s.ns}, "--providers.kubernetesgateway.namespaces="+s.ns))
	check(s.traefik.Ready(ctx))
	for name, ip := range map[string]string{"traefik": s.traefik.IP(), "backend": s.ip} {
		check(cluster.Apply(ctx, fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %s, namespace: %s}, spec: {ports: [{name: http, port: %d}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s, namespace: %[2]s, labels: {kubernetes.io/service-name: %[1]s}},
 addressType: IPv4, ports: [{name: http, port: %[3]d}], endpoints: [{addresses: [%[4]s], conditions: {ready: true}, targetRef: {kind: Pod, name: %[1]s}}]}`, name, s.ns, backendPort, ip)))
	}
	settings := s.settings()
	settings["LIVEROUTE_GATEWAY"], settings["LIVEROUTE_GATEWAY_SERVICE"] = s.ns+"/edge", s.ns+"/traefik"
	s.function = must(stack.StartFunction(ctx, settings))
	defer s.down()

	var young samples // which takes the minute after which the Service needs no sentinel
	for range 15 {
		name := unique("user")
		time.Sleep(4 * statusPause)
		young.time(func() { s.addToService(ctx, name) })
		s.delete(ctx, name)
	}
	fmt.Printf("an add to a Service whose endpoints have just changed, at 0 routes: %.1f ms\n", young.median())
	s.gatewayAt(ctx, 41)
	start := time.Now()
	for ; s.size < 500; s.size += 50 {
		routes := make([]string, 50)
		for i := range routes {
			routes[i] = s.route(unique("old"))
		}
		if answer := mustCall(ctx, http.MethodPost, s.function.URL+"/v1/batch", `{"add": [`+strings.Join(routes, ",")+`]}`); strings.Contains(answer, `"problem"`) {
			check(fmt.Errorf("a batch failed: %.1000s", answer))
		}
	}
	fmt.Printf("%d routes in batches of 50: %.1f a second\n", s.size, float64(s.size)/time.Since(start).Seconds())
	s.gatewayAt(ctx, 21)
}

func (s *site) addToService(ctx context.Context, name string) {
	mustCall(ctx, http.MethodPost, s.function.URL+"/v1/routes", fmt.Sprintf(`{"path": "/user/%s", "target": "backend:%d"}`, name, backendPort))
	mustCall(ctx, http.MethodGet, s.page(name), "")
}

func (s *site) gatewayAt(ctx context.Context, n int) {
	var adds, deletes, toService, below, floors samples
	timed := func(into *samples, do func()) {
		time.Sleep(statusPause)
		awaitIdle()
		into.time(do)
	}
	for range n {
		name, floor := unique("user"), unique("floor")
		timed(&adds, func() { s.add(ctx, s.function, name) })
		timed(&deletes, func() { s.delete(ctx, name) })
		timed(&floors, func() { s.floor(ctx, floor) })
		s.removeFloor(ctx, floor)
		timed(&toService, func() { s.addToService(ctx, name) })
		timed(&below, func() { s.add(ctx, s.function, name+"/below") })
		s.delete(ctx, name+"/below")
		s.delete(ctx, name)
	}
	floor, factor := floors.median(), 1.25
	if s.size == 0 {
		factor = 1.5
	}
	fmt.Printf("%s as a Gateway, %d routes: floor %.1f ms\n", programs.Traefik3, s.size, floor)
	for i, ms := range []float64{adds.median(), below.median(), toService.median(), deletes.median()} {
		what := []string{"add to a pod", "the same below another route", "add to a Service", "delete"}[i]
		fmt.Printf("  %s %.1f ms: %.2f x (at most %g x + 5 ms: %s)\n", what, ms, ms/floor, factor, verdict(ms <= factor*floor+5))
	}
}
