package e2e

import (
	"io"
	"log"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/liveroute/liveroute/test/stack"
)

const platform = "linux/" + runtime.GOARCH

func runMake(t *testing.T, args ...string) string {
	t.Helper()
	return must(stack.Output(exec.CommandContext(t.Context(), "make", append([]string{"-C", stack.Root()}, args...)...)))(t)
}

func TestImage(t *testing.T) {
	t.Parallel()
	server := must(stack.Serve("127.0.0.1:0", registry.New(registry.Logger(log.New(io.Discard, "", 0)))))(t)
	t.Cleanup(func() { _ = server.Close() })
	dist, tag := t.TempDir(), server.Address+"/liveroute:test"
	contains(t, runMake(t, "image", "IMAGE="+tag, "DIST="+dist, "PLATFORMS="+platform), "pushed "+server.Address+"/liveroute@sha256:")
	equal(t, "faults in the layout", validate.Index(must(layout.ImageIndexFromPath(filepath.Join(dist, "image")))(t)), nil)
	image := must(remote.Image(must(name.ParseReference(tag))(t), remote.WithPlatform(*must(v1.ParsePlatform(platform))(t))))(t)
	equal(t, "the image's user", must(image.ConfigFile())(t).Config.User, "65532:65532")
}

func TestInstalling(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	a, dist, home := e.pod("a"), e.scratch(), e.scratch()
	runMake(t, "dist", "DIST="+dist, "VERSION=v1.2.3", "PLATFORMS="+platform)
	shell := func(dir, script string, env ...string) string {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, append(cmd.Environ(), env...)
		return must(stack.Output(cmd))(t)
	}
	shell(dist, "sha256sum -c liveroute_v1.2.3_checksums.txt; tar xzf *.tar.gz; test -f */config/base/service.yaml")
	shell(home, `git -c safe.directory='*' clone -q "$URL" liveroute; make -C liveroute install BINDIR="$PWD/bin"`, "URL=file://"+stack.Root())
	commit := shell(home, "git -C liveroute describe --tags --always; rm -rf liveroute")

	for version, program := range map[string]string{
		"v1.2.3": filepath.Join(dist, "liveroute_v1.2.3_linux_"+runtime.GOARCH, "liveroute"),
		commit:   filepath.Join(home, "bin", "liveroute"),
	} {
		equal(t, "version", shell(home, program+" version"), "liveroute "+version)
		f := must(stack.StartServer(t.Context(), &exec.Cmd{Path: program, Args: []string{"liveroute", "serve"}, Dir: home}, e.settings(nil)))(t)
		e.own(f.Process)
		shell(home, program+" add /"+version+" "+a.url, "LIVEROUTE_URL="+f.URL, "LIVEROUTE_TOKEN="+apiToken)
		e.wantServed("/"+version, "a")
	}
}
