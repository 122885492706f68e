package e2e

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/test/serving"
	"github.com/liveroute/liveroute/test/stack"
)

const platform = "linux/" + runtime.GOARCH

func runMake(t *testing.T, args ...string) string {
	t.Helper()
	return must(stack.Output(exec.CommandContext(t.Context(), "make", append([]string{"-C", stack.Root()}, args...)...)))(t)
}

// pushedImage runs `make image` against a local registry, and pulls the image back.
func (e *env) pushedImage() v1.Image {
	server := e.serve("127.0.0.1:0", registry.New(registry.Logger(log.New(io.Discard, "", 0))).ServeHTTP)
	dist, tag := e.TempDir(), server.Address+"/liveroute:test"
	contains(e, runMake(e.T, "image", "IMAGE="+tag, "DIST="+dist, "PLATFORMS="+platform), "pushed "+server.Address+"/liveroute@sha256:")
	e.ok(validate.Index(must(layout.ImageIndexFromPath(filepath.Join(dist, "image")))(e)))
	return must(remote.Image(must(name.ParseReference(tag))(e), remote.WithPlatform(*must(v1.ParsePlatform(platform))(e))))(e)
}

// ownCluster is for a test that would disturb the others.
func ownCluster(t *testing.T, manifests ...string) *stack.Cluster {
	c := must(startCluster(t.Context(), manifests...))(t)
	t.Cleanup(c.Stop)
	return c
}

func TestBehindKnative(t *testing.T) {
	t.Parallel()
	c := ownCluster(t, must(serving.Manifests(t.Context()))(t)...)
	e := newEnv(t, traefik3, setup{cluster: c, namespace: "traefik", traefik: []string{"--providers.kubernetescrd.namespaces=traefik,liveroute"}})
	e.process.Kill() // only Knative runs the function here

	knative, err := serving.Start(t.Context(), c)
	t.Cleanup(knative.Stop)
	e.ok(err)
	for _, p := range knative.Processes {
		e.own(p)
	}
	image := e.pushedImage()
	equal(t, "the image's user", must(image.ConfigFile())(t).Config.User, "65532:65532")
	e.ok(knative.Kubelet.AddImage(serving.Image, image))
	e.ok(serving.Deploy(t.Context(), c, apiToken, eventToken, "broom"))
	headers := must(knative.Route(t.Context(), "liveroute", "liveroute"))(t)
	ingress := e.serve("127.0.0.1:0", func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set(headers[0], headers[1])
		r.Header.Set(headers[2], headers[3])
		reverseProxy(knative.Activator).ServeHTTP(w, r)
	})
	f := &function{t: t, url: ingress.URL(), token: apiToken}
	atZero := func() (instances int) {
		e.ok(knative.AwaitZero(t.Context(), "liveroute", "liveroute"))
		return len(knative.Kubelet.Started())
	}
	a := e.podIn("liveroute", "a", "a")

	f.add(to("/first", a.url))
	before := atZero()
	e.wantServed("/first", "a")

	ready := f.send(events.TypeAdd, to("/woken", a.url), "Prefer", "reply").want(http.StatusOK).event(events.TypeReady)
	e.wantServed("/woken", "a")
	equal(t, "source", ready.Source(), "/liveroute/liveroute/liveroute")
	equal(t, "instances started by the event", len(knative.Kubelet.Started()), before+1)

	atZero()
	const burst = 40
	inFlight(burst, burst, func(i int) {
		r := f.send(events.TypeAdd, to(fmt.Sprint("/burst/", i), a.url), "Prefer", "reply")
		equal(t, string(r.body), r.header.Get("Ce-Type"), events.TypeReady)
		e.wantServed(fmt.Sprint("/burst/", i), "a")
	})
	equal(t, "routes", len(f.list()), burst+2)
	report := f.as("broom").sweep()
	equal(t, "the sweep under config/'s RBAC", fmt.Sprint(report.Checked, report.Warnings), fmt.Sprint(burst+2, " []"))

	equal(t, "the doctor's findings", f.diagnosis(), "")

	// Uninstalling takes the function, its account and its rights, and no route.
	must(c.Kubectl(t.Context(), "", "-n", "liveroute", "delete", "services.serving.knative.dev,serviceaccounts,rolebindings,cronjobs,secrets", "--all", "--wait=false"))(t)
	atZero()
	e.awaitCollector()
	e.wantServed("/woken", "a")
	for _, p := range knative.Kubelet.Started() {
		if strings.Contains(p.Log(), "forbidden") {
			t.Errorf("a right is missing:\n%s", p.Log())
		}
	}
}
