package e2e

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/liveroute/liveroute/test/stack"
)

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
