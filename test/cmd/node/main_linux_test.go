package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/liveroute/liveroute/test/stack"
)

var withNode = flag.Bool("node", false, "run the test that starts a node, which needs root")

func build(t *testing.T) string {
	dir := t.TempDir()
	_, err := stack.Go(t.Context(), ".", "build", "-o", dir, ".")
	if err = errors.Join(err, os.Chmod(filepath.Dir(dir), 0o755), stack.SetDir(dir)); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "node")
}

func TestSaysThatItNeedsRoot(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), build(t), "true")
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER} // in which it is nobody
	}
	if _, err := stack.Output(cmd); err == nil || !strings.Contains(err.Error(), "need root") {
		t.Errorf("got %v", err)
	}
}

// traces returns the machine's mounts, the cgroups and processes that could be a node's, and the settings that a kubelet or kube-proxy would change.
func traces() (all []string) {
	for _, file := range []string{"self/mounts", "sys/vm/overcommit_memory", "sys/kernel/panic", "sys/kernel/panic_on_oops", "sys/net/ipv4/ip_forward", "sys/net/netfilter/nf_conntrack_max"} {
		text, _ := os.ReadFile("/proc/" + file)
		all = append(all, string(text))
	}
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && (strings.HasPrefix(entry.Name(), "liveroute-node-") || entry.Name() == "kubepods") {
			all = append(all, path)
		}
		return nil
	})
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range commands {
		if command, _ := os.ReadFile(file); strings.Contains(string(command), "/run/node/") || strings.HasPrefix(string(command), "/program\x00") {
			all = append(all, string(command))
		}
	}
	return all
}

func TestCtrlCLeavesNothing(t *testing.T) {
	if !*withNode {
		t.Skip("make test-cluster runs this")
	}
	before := traces()
	p, err := stack.Start(&exec.Cmd{Path: build(t), Args: []string{"node", "sleep", "600"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.Signal(syscall.SIGTERM)
		<-p.Done()
	})
	err = stack.Poll(t.Context(), 30*time.Minute, func() error {
		select {
		case <-p.Done():
			return &stack.ExitError{Name: "the node", Tail: p.Log()}
		default:
		}
		if !strings.Contains(p.Log(), "The node is up") {
			return errors.New(p.Log())
		}
		return nil
	})
	if during := traces(); err != nil || len(during) < len(before)+10 {
		t.Fatalf("no node shows in %q: %v", during, err)
	}
	_ = syscall.Kill(-p.Cmd.Process.Pid, syscall.SIGINT) // as a terminal does
	<-p.Done()
	if after := traces(); fmt.Sprint(after) != fmt.Sprint(before) {
		t.Errorf("before the node: %q\nafter it: %q\n%s", before, after, p.Log())
	}
}
