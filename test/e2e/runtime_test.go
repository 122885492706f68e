package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/stack"
)

func scaffoldDir() string { return filepath.Join(stack.Dir(), "scaffold") }

// buildScaffold builds the root package as `kn func` does: from another module,
// which copies our requirements but keeps its own older golang.org/x/sys.
func buildScaffold(ctx context.Context) error {
	dir := scaffoldDir()
	err := os.CopyFS(dir, os.DirFS("testdata/runtime"))
	for _, name := range []string{"go.mod", "go.sum"} {
		text, readErr := os.ReadFile(filepath.Join(stack.Root(), name))
		err = errors.Join(err, readErr, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	const us = "github.com/liveroute/liveroute"
	_, editErr := stack.Go(ctx, dir, "mod", "edit", "-module=s", "-require="+us+"@v0.0.0", "-replace="+us+"="+stack.Root(), "-require=golang.org/x/sys@v0.18.0")
	if err = errors.Join(err, editErr); err != nil {
		return err
	}
	if _, err := stack.Go(ctx, dir, "list", "-mod=readonly", "-deps", "."); err == nil {
		return errors.New("the scaffold builds without GOFLAGS=-mod=mod, so it no longer shows the builder's trap")
	}
	f, err := readFuncYAML()
	if err != nil {
		return err
	}
	build := exec.CommandContext(ctx, "go", "build", "-race", "-ldflags=-w", "-buildvcs=false", "-o", "f")
	build.Dir, build.Env = dir, os.Environ()
	for _, v := range f.Build.BuildEnvs {
		build.Env = append(build.Env, v.Name+"="+v.Value)
	}
	_, err = stack.Output(build)
	return err
}

// inRuntime starts the root package inside the stand-in for the function runtime. Call start to have it call Start.
func (e *env) inRuntime() (f *function, start func()) {
	server := must(stack.StartServer(e.Context(), &exec.Cmd{Path: filepath.Join(scaffoldDir(), "f")}, e.settings(nil)))(e)
	e.own(server.Process)
	return &function{t: e.T, process: server.Process, url: server.URL, token: apiToken}, func() { server.Signal(syscall.SIGUSR1) }
}

func logHas(p *stack.Process, text string) error {
	if !strings.Contains(p.Log(), text) {
		return fmt.Errorf("%q is not in the log:\n%s", text, p.Tail(10))
	}
	return nil
}

func (e *env) awaitLog(p *stack.Process, text string) {
	e.Helper()
	e.eventually(func() error { return logHas(p, text) })
}

func TestFunctionRuntime(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, traefik: []string{"--providers.providersthrottleduration=2s"}})
	a := e.pod("a")
	f, start := e.inRuntime()
	f.call(http.MethodGet, "/health/readiness", nil).want(http.StatusServiceUnavailable)
	f.call(http.MethodGet, "/health/liveness", nil).want(http.StatusOK)
	early := inBackground(func() response { return f.post(to("/a", a.url)) })
	e.awaitLog(f.process, "handling POST")
	start()
	early().want(http.StatusCreated)
	f.call(http.MethodGet, "/health/readiness", nil).want(http.StatusOK)

	// A change waits for the throttle, which is longer than the runtime's limits.
	f.add(to("/a", e.pod("b").url))
	e.wantServed("/a", "b")

	// The runtime redirects a path with // or dots, so routes are named in the body or the query.
	f.deletePath("/a//b").refused(route.Invalid, "empty segment")
	f.deletePath("/a").want(http.StatusNoContent)
}

// The requests are those of `kn func invoke --target URL --data ...`, which can set no header.
func TestKnFuncInvoke(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	f, start := e.inRuntime()
	start()
	invoke := func(format string, data any) response {
		headers := []string{"Content-Type", "application/json"}
		if format == "cloudevent" {
			headers = append(headers, "Ce-Specversion", "1.0", "Ce-Id", uniqueName("uuid"), "Ce-Source", "/boson/fn", "Ce-Type", "boson.fn",
				"Ce-Time", time.Now().UTC().Format(time.RFC3339Nano))
		}
		return f.as("").call(http.MethodPost, "/?access_token="+eventToken, data, headers...)
	}
	a := e.pod("a")
	equal(t, "state", invoke("http", to("/plain", a.url)).want(http.StatusCreated).result().Status.State, route.Ready)
	e.wantServed("/plain", "a")
	invoke("cloudevent", to("/event", a.url)).want(http.StatusOK).event(events.TypeReady)
	e.wantServed("/event", "a")

	// It prints an error's body only if that is an event.
	printed := invoke("cloudevent", `{"message":"Hello World"}`).want(http.StatusBadRequest).event(events.TypeFailed).String()
	contains(t, printed, `unknown field \"message\"`, "target")
	e.sink.fail(http.StatusBadGateway)
	contains(t, invoke("cloudevent", to("/outage", a.url)).want(http.StatusServiceUnavailable).event(events.TypeFailed).String(), "Unavailable", "sink")
}

func TestOverloadAndShutdown(t *testing.T) {
	e := onTraefik3(t, setup{})
	a := e.pod("a")
	f := e.startFunction(vars{"LIVEROUTE_MAX_REQUESTS": "2"})
	thaw := e.freeze(e.traefiks[0])
	open := []func() response{
		inBackground(func() response { return f.post(to("/1", a.url)) }),
		inBackground(func() response { return f.post(to("/2", a.url)) }),
	}
	e.awaitKinds("IngressRoute IngressRoute Service Service Endpoints Endpoints")
	equal(t, "Retry-After", f.post(to("/3", a.url)).refused(route.Unavailable, "2 open requests").header.Get("Retry-After"), "1")
	f.send(events.TypeAdd, to("/3", a.url)).want(http.StatusServiceUnavailable)
	f.call(http.MethodGet, "/health/readiness", nil).want(http.StatusOK)

	f.process.Signal(syscall.SIGTERM)
	e.eventually(func() error {
		if _, err := stack.Fetch(t.Context(), f.url+"/health/liveness", ""); err == nil {
			return errors.New("it still takes connections")
		}
		return nil
	})
	thaw()
	for _, answer := range open {
		answer().want(http.StatusCreated)
	}
	<-f.process.Done()
	equal(t, "exit code", f.process.Cmd.ProcessState.ExitCode(), 0)
	equal(t, "routes", e.paths(), "/1 /2")
}
