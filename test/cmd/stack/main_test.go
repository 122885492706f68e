package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// The tests run make inside a sandbox, which stands for the user's machine.
func TestMain(m *testing.M) {
	os.Exit(stack.Main(stack.Plan{Programs: append(programs.ControlPlane, programs.Traefik3)}, m.Run))
}

// startMake returns make, and a check that it has left no process and no file.
func startMake(t *testing.T, target string, env ...string) (*stack.Process, func()) {
	t.Helper()
	tmp := t.TempDir()
	cmd := exec.CommandContext(context.Background(), "make", "-C", stack.Root(), target)
	cmd.Env = append(os.Environ(), append(env, "TMPDIR="+tmp)...)
	p, err := stack.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Kill)
	return p, func() {
		t.Helper()
		<-p.Done()
		err := stack.Poll(t.Context(), time.Minute, func() error {
			left, _ := filepath.Glob(filepath.Join(tmp, "liveroute-*"))
			commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
			for _, file := range commands {
				if command, _ := os.ReadFile(file); regexp.MustCompile(`^\S*(etcd|kube-[a-z-]+|traefik|liveroute|stack)\x00`).Match(command) {
					left = append(left, string(command))
				}
			}
			if len(left) > 0 {
				return fmt.Errorf("left behind: %q", left)
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func wantText(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("%s is missing from:\n%s", pattern, text)
		}
	}
}

func TestRunInvitesCommandsThatWork(t *testing.T) {
	p, ended := startMake(t, "run")
	err := stack.Poll(t.Context(), 10*time.Minute, func() error {
		select {
		case <-p.Done():
			return &stack.ExitError{Name: "make", Tail: p.Log()}
		default:
		}
		if !strings.Contains(p.Log(), "Ctrl-C") {
			return fmt.Errorf("make has printed:\n%s", p.Log())
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, p.Log(), `"path": "/user/ada"`, `IngressRoute +lr-\w+ +Pod +jupyter-ada`, `Endpoints +\S+ +IngressRoute`, `EndpointSlice +\S+ +Service`, `Middleware +liveroute-depth-2`, "type: route.ready", "200 Hello")

	run := func(text, from, until string) string {
		_, commands, _ := strings.Cut(text, from)
		commands, _, _ = strings.Cut(commands, until)
		shell := exec.CommandContext(t.Context(), "sh", "-ec", commands)
		shell.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
		out, err := stack.Output(shell)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	readme, _ := os.ReadFile(filepath.Join(stack.Root(), "README.md"))
	wantText(t, run(string(readme), "such as:\n\n```sh", "```"), `"state":"ready"`, "Hello from Ada's server, at /hello")
	target := regexp.MustCompile(`func invoke .*--target ('.*') (--data .*)`).FindStringSubmatch(p.Log())
	wantText(t, run("$curl "+target[1]+" "+target[2]+" # as func would\n", "$", "#"), `"state":"ready"`)
	wantText(t, run(p.Log(), "another terminal", "== Or with"), `"state":"ready"`, "Hello from Ada's server, at /hello", `"routes":\[`, "service/lr-", `"jupyter-ada" deleted`)

	_ = syscall.Kill(-p.Cmd.Process.Pid, syscall.SIGINT) // as a terminal does
	ended()
}

func TestDemoWithoutANamespace(t *testing.T) {
	own, err := sandbox.OwnAddress()
	if err != nil {
		t.Fatal(err)
	}
	p, ended := startMake(t, "demo", "LIVEROUTE_NO_SANDBOX=1")
	ended()
	wantText(t, p.Log(), "allows no private network namespace", "own address, "+own, "type: route.ready", "200 Hello")
	if !p.Cmd.ProcessState.Success() {
		t.Errorf("make demo ended with %s", p.Cmd.ProcessState)
	}
}
