// Package node runs a real Kubernetes node, with Knative Serving and a registry, in
// private namespaces. It changes nothing of the machine's, and leaves nothing behind.
package node

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/liveroute/liveroute/test/images"
	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/serving"
	"github.com/liveroute/liveroute/test/stack"
)

const (
	// IP is the node's address, and the first of its pods' range.
	IP = "198.18.0.1"
	// Registry is where the node pulls images from.
	Registry = "localhost:5000"

	// stateDir is in memory, and seen only inside.
	stateDir = "/run/node"

	planVariable    = "LIVEROUTE_NODE"
	enteredVariable = "LIVEROUTE_NODE_ENTERED"
)

// plan is what the process outside tells the one inside.
type plan struct {
	System  string // the folder with Debian's packages
	Cgroups []hierarchy
}

func built(name string) string { return filepath.Join(programs.FromEnvironment().Cache, "node", name) }

// Main gets what the node needs, calls prepare while there is still a network, starts
// the node, and calls run inside it. It returns the exit code.
func Main(prepare func(context.Context) error, run func(context.Context, *Node) error) int {
	if sandbox.Inside() {
		return stack.Report(inside(run))
	}
	if os.Geteuid() != 0 {
		return stack.Report(errors.New(`the test node runs containerd and a kubelet, which need root; try: sudo env "PATH=$PATH" make test-cluster`))
	}
	// From here on, a signal must not keep this process from cleaning up.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	signal.Ignore(syscall.SIGPIPE)
	system, err := install(ctx)
	if err == nil {
		err = prepare(ctx)
	}
	if err != nil {
		return stack.Report(err)
	}
	code, err := outside(ctx, system)
	return max(code, stack.Report(err))
}

func install(ctx context.Context) (system string, err error) {
	in := programs.FromEnvironment()
	if system, err = in.Unpack(ctx, programs.NodeSystem...); err != nil {
		return "", err
	}
	_, crdErr := serving.CRDs(ctx)
	return system, errors.Join(crdErr,
		in.Ensure(ctx, append(programs.ControlPlane, programs.Scheduler, programs.Kubelet, programs.KubeProxy, programs.CoreDNS, programs.Traefik3)...),
		serving.Build(ctx),
		images.BuildPuppet(ctx, runtime.GOARCH, built("pause")),
		images.Build(ctx, runtime.GOARCH, filepath.Join(stack.Root(), "test", "netpol"), built("netpol"), "tool"))
}

// outside makes the node's cgroups, runs it, and removes them. All else ends with its namespaces.
func outside(ctx context.Context, system string) (code int, err error) {
	p := plan{System: system}
	if p.Cgroups, err = hierarchies("liveroute-node-" + strings.ToLower(rand.Text()[:8])); err != nil {
		return 0, err
	}
	for _, h := range p.Cgroups {
		defer func() {
			// The kernel lets go of a cgroup shortly after its last process has ended.
			err = errors.Join(err, stack.Poll(context.WithoutCancel(ctx), 30*time.Second, func() error { return removeCgroup(h.Dir) }))
		}()
		if err := makeCgroup(h.Dir); err != nil {
			return 0, err
		}
	}
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	text, _ := json.Marshal(p)
	return sandbox.Run([]string{planVariable + "=" + string(text)})
}

func inside(run func(context.Context, *Node) error) error {
	var p plan
	if err := json.Unmarshal([]byte(os.Getenv(planVariable)), &p); err != nil {
		return err
	}
	if os.Getenv(enteredVariable) == "" {
		return enterCgroups(p.Cgroups)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := isolateFiles(p.System, p.Cgroups); err != nil {
		return err
	}
	// Whatever runs inside keeps its temporary files where they end with the node.
	temp := filepath.Join(stateDir, "tmp")
	if err := errors.Join(makeNetwork(), os.Mkdir(temp, 0o755), os.Setenv("TMPDIR", temp), stack.SetDir(stateDir)); err != nil {
		return err
	}
	n := new(Node)
	err := n.start(ctx)
	if err != nil && ctx.Err() == nil {
		return errors.Join(err, n.explain(ctx))
	}
	if err == nil {
		err = run(ctx, n)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
