// Command node starts a real node, runs a command in the checkout with that
// cluster in KUBECONFIG and its registry in REGISTRY, and stops the node again.
//
//	node COMMAND [ARGUMENT ...]
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/liveroute/liveroute/test/node"
	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/release"
	"github.com/liveroute/liveroute/test/stack"
)

func main() {
	if len(os.Args) < 2 {
		os.Exit(stack.Report(errors.New("usage: node COMMAND [ARGUMENT ...]")))
	}
	start := time.Now()
	os.Exit(node.Main(prepare, func(ctx context.Context, n *node.Node) error {
		fmt.Printf("The node is up, with Knative Serving, after %.0f s.\n", time.Since(start).Seconds())
		path := os.Getenv("PATH")
		for _, p := range []programs.Program{programs.Kubectl, programs.Helm} {
			program, err := programs.FromEnvironment().Path(ctx, p)
			if err != nil {
				return err
			}
			path = filepath.Dir(program) + ":" + path
		}
		cmd := exec.CommandContext(ctx, os.Args[1], os.Args[2:]...)
		cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = stack.Root(), os.Stdin, os.Stdout, os.Stderr
		cmd.Env = append(os.Environ(), "PATH="+path, "KUBECONFIG="+n.Kubeconfig, "KUBECACHEDIR="+filepath.Join(stack.Dir(), "kube-cache"), "REGISTRY="+node.Registry)
		return cmd.Run()
	}))
}

// prepare builds what the acceptance suite will build again, since the node has no network to download from.
func prepare(ctx context.Context) error {
	_, suiteErr := stack.Go(ctx, stack.Root(), "-C", "test", "list", "-deps", "-test", "./acceptance")
	_, crdErr := stack.GatewayCRDs(ctx)
	return errors.Join(release.Prebuild(ctx), suiteErr, crdErr, programs.FromEnvironment().Ensure(ctx, programs.Helm))
}
