// Package e2e tests the built function against a real API server, garbage
// collector and Traefik, inside a private network.
package e2e

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/release"
	"github.com/liveroute/liveroute/test/serving"
	"github.com/liveroute/liveroute/test/stack"
)

// cluster is shared by all tests, each of which has its own namespace, Traefiks and function.
var cluster *stack.Cluster

// raceBinary is the function with the race detector.
func raceBinary() string { return stack.Binary() + "-race" }

func TestMain(m *testing.M) {
	// The tests are bound by the processor, of which garbage collection would take much.
	stack.ProgramEnv = []string{"GOGC=400", "GOMEMLIMIT=2GiB"}
	plan := stack.Plan{
		Programs: append(programs.ControlPlane, programs.Traefik2, programs.Traefik3, programs.Python, programs.Helm, programs.Prometheus, programs.Login, programs.Chromium, programs.Ray),
		Prepare: func(ctx context.Context) ([]*os.File, error) {
			// The tests build these again, without a network, and must not starve each other by compiling.
			err := release.Prebuild(ctx)
			_, crdErr := stack.GatewayCRDs(ctx)
			_, servingErr := serving.CRDs(ctx)
			_, raceErr := stack.Go(ctx, stack.Root(), "build", "-race", "-ldflags=-w", "-o", raceBinary(), "./function/cmd/liveroute")
			return nil, errors.Join(crdErr, err, raceErr, servingErr, buildScaffold(ctx))
		},
	}
	os.Exit(stack.Main(plan, func() int {
		crds, err := stack.GatewayCRDs(context.Background())
		if err == nil {
			cluster, err = startCluster(context.Background(), stack.Options{}, crds...)
		}
		if err != nil {
			return stack.Report(err)
		}
		return m.Run()
	}))
}

func startCluster(ctx context.Context, options stack.Options, manifests ...string) (*stack.Cluster, error) {
	c, err := options.Start(ctx, append(manifests, daskCRD, eventingCRDs)...)
	if err != nil {
		return nil, err
	}
	roles, _ := fs.Glob(os.DirFS(filepath.Join(stack.Root(), "config")), "components/*/rbac.yaml")
	return c, c.InstallRoles(ctx, append(roles, "base/support/rbac.yaml", "base/support/rbac-traefik.yaml")...)
}

// ownCluster is for a test that would disturb the others.
func ownCluster(t *testing.T, manifests ...string) *stack.Cluster {
	c := must(startCluster(t.Context(), stack.Options{}, manifests...))(t)
	t.Cleanup(c.Stop)
	return c
}
