package main

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"time"

	"github.com/liveroute/liveroute/test/stack"
)

// jobDeadline is that of the sweep's Job.
const jobDeadline = 12 * time.Minute

// crashes times the sweep's Job among 5,000 routes, after an instance was killed in a batch of 500. The journal is empty, so all are announced.
func crashes(ctx context.Context, cluster *stack.Cluster) {
	const routes, unfinished = 5000, 500
	for _, line := range lines {
		s, sink := newSite(ctx, cluster), new(stack.Sink)
		s.fill(ctx, routes-unfinished)
		s.crashed = true
		paths := s.fill(ctx, routes)
		awaitIdle()
		s.up(ctx, line)
		s.function.Kill()
		env := s.settings()
		env["K_SINK"] = must(stack.Serve("127.0.0.1:0", sink)).URL()
		s.function = must(stack.StartFunction(ctx, env))
		awaitIdle()
		job, cancel := context.WithTimeout(ctx, jobDeadline)
		start := time.Now()
		_, err := stack.Output(exec.CommandContext(job, stack.Binary(), "sweep", "--retries=20", "--url", s.function.URL, "--token", token))
		took := time.Since(start)
		cancel()
		served := 0
		for _, path := range paths {
			if status, _ := call(ctx, http.MethodGet, "http://"+s.traefik.Web+path, ""); status == http.StatusOK {
				served++
			}
		}
		fmt.Printf("%s: the Job took %.0f s and %d requests; %d of %d routes serve, and %d were announced (in one Job: %s)\n", line, took.Seconds(),
			strings.Count(s.function.Log(), `"path":"/v1/sweep"`), served, unfinished, len(sink.Events()), verdict(err == nil && served == unfinished && len(sink.Events()) >= routes))
		s.down()
	}
}
