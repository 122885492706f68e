package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/release"
	"github.com/liveroute/liveroute/test/serving"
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
		resident = append(resident, procField(f.Process, "status", "VmRSS:")/1024)
		f.Kill()
		s.delete(ctx, first)
		s.delete(ctx, second)
	}
	more := cold.median() - warm.median()
	fmt.Printf("process start to first route %.0f ms, warm %.0f ms: %.0f ms more (at most 100: %s)\n", cold.median(), warm.median(), more, verdict(more <= 100))
	fmt.Printf("resident when idle: %.0f MiB (under 64: %s)\n", resident.median(), verdict(resident.median() < 64))
}

const emptyFunction = `{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: empty, namespace: liveroute},
 spec: {template: {spec: {serviceAccountName: liveroute, containers: [{image: ko.local/empty, readinessProbe: {httpGet: {path: /}}}]}}}}`

// fromZero times a route through Knative's activator from zero, against an empty function.
func fromZero(ctx context.Context, cluster *stack.Cluster) {
	check(cluster.Apply(ctx, must(serving.Manifests(ctx))...))
	s := siteIn(ctx, cluster, "traefik")
	s.up(ctx, programs.Traefik3, "--providers.kubernetescrd.namespaces=traefik,liveroute")
	defer s.down()
	check(cluster.Apply(ctx, fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [{addresses: [%s]}],
 metadata: {name: traefik, namespace: traefik, labels: {kubernetes.io/service-name: traefik}}}`, s.traefik.IP())))

	knative := must(serving.Start(ctx, cluster))
	defer knative.Stop()
	platform := "linux/" + runtime.GOARCH
	check(knative.Kubelet.AddImage(serving.Image, must(release.Image(must(release.Build(ctx, platform)), platform))))
	check(knative.Kubelet.AddImage("ko.local/empty", must(release.Image(buildEmpty(ctx), platform))))
	check(serving.Deploy(ctx, cluster, token, "unused", "unused-too"))
	must(cluster.CreatePod(ctx, "liveroute", "backend", nil, s.ip))
	check(cluster.Apply(ctx, emptyFunction))
	ours, other := must(knative.Route(ctx, "liveroute", "liveroute")), must(knative.Route(ctx, "liveroute", "empty"))
	add := func() {
		mustCall(ctx, http.MethodPost, knative.Activator+"/v1/routes", s.route(unique("user")), ours...)
	}

	var cold, warm, empty samples
	for range 9 {
		check(knative.AwaitZero(ctx, "liveroute", "liveroute"))
		check(knative.AwaitZero(ctx, "liveroute", "empty"))
		awaitIdle()
		cold.time(add)
		awaitIdle()
		warm.time(add)
		awaitIdle()
		empty.time(func() { mustCall(ctx, http.MethodGet, knative.Activator, "", other...) })
	}
	more := cold.median() - empty.median() - warm.median()
	fmt.Printf("through the activator from zero %.0f ms, an empty function %.0f ms, warm %.0f ms: %.0f ms more (at most 150: %s)\n",
		cold.median(), empty.median(), warm.median(), more, verdict(more <= 150))
}

func buildEmpty(ctx context.Context) []byte {
	path := filepath.Join(stack.Dir(), "empty")
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-o", path, "./cmd/bench/testdata/empty")
	cmd.Dir, cmd.Env = filepath.Join(stack.Root(), "test"), append(os.Environ(), "CGO_ENABLED=0")
	must(stack.Output(cmd))
	return must(os.ReadFile(path))
}
