// Command bench measures liveroute on the local stack. Each figure is a ratio
// to something measured in the same run, interleaved with it.
//
//	bench [part ...]
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

// part is one group of measurements.
type part struct {
	name string
	run  func(context.Context, *stack.Cluster)
	// newEtcd runs it on a current etcd in place of the stack's.
	newEtcd bool
}

var parts = []part{
	{"add", adds, false},
	{"peers", peerAdds, false},
	{"login", logins, false},
	{"gateway", gateways, false},
	{"crash", crashes, true},
	{"hub", hubListing, true},
	{"apply", applies, false},
	{"limits", limits, true},
	{"fair", fairness, true},
	{"read", reads, true},
	{"check", checks, true},
	{"activity", activities, true},
	{"patterns", patterns, true},
	{"cold", coldStart, false},
}

var lines = []programs.Program{programs.Traefik3, programs.Traefik2}

func main() {
	chosen := slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return len(os.Args) > 1 && !slices.Contains(os.Args[1:], p.name) })
	if len(chosen) < len(os.Args)-1 {
		os.Exit(stack.Report(fmt.Errorf("an unknown part is among %v; see docs/design/performance.md", os.Args[1:])))
	}
	newEtcd := filepath.Join(programs.FromEnvironment().Cache, "etcd-built")
	plan := stack.Plan{
		Programs: slices.Concat(programs.ControlPlane, lines, []programs.Program{programs.Python, programs.Login}),
		Prepare: func(ctx context.Context) ([]*os.File, error) {
			_, err := stack.Go(ctx, filepath.Join(stack.Root(), "test", "etcd"), "build", "-o", newEtcd, "go.etcd.io/etcd/server/v3")
			_, crdErr := stack.GatewayCRDs(ctx)
			return nil, errors.Join(err, crdErr)
		},
	}
	os.Exit(stack.Main(plan, func() int {
		ctx := context.Background()
		// This is the backend at every address of the sandbox.
		must(stack.Serve(fmt.Sprint(":", backendPort), http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
		fmt.Printf("%d cores, %s/%s. Times are medians.\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
		for _, p := range chosen {
			// A cluster of its own, so that no part pays for another's objects.
			options := stack.Options{DefaultRate: p.name == "apply"}
			if p.newEtcd {
				options.Etcd = newEtcd
			}
			fmt.Printf("\n== %s\n", p.name)
			cluster := must(options.Start(ctx, must(stack.GatewayCRDs(ctx))...))
			check(cluster.InstallRoles(ctx, "base/support/rbac.yaml", "base/support/rbac-traefik.yaml", "components/tenants/rbac.yaml", "components/neighbours/rbac.yaml"))
			p.run(ctx, cluster)
			cluster.Stop()
		}
		return 0
	}))
}

// check ends the run, and with it the sandbox and all in it.
func check(err error) {
	if err != nil {
		os.Exit(stack.Report(err))
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
