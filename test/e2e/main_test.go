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

func TestMain(m *testing.M) {
	plan := stack.Plan{
		Programs:   append(programs.ControlPlane, programs.Traefik2, programs.Traefik3, programs.Python, programs.Helm),
		BuildFlags: []string{"-race"},
		Prepare: func(ctx context.Context) ([]*os.File, error) {
			// The tests build these again, without a network, and must not starve each other by compiling.
			err := release.Prebuild(ctx)
			_, crdErr := stack.Go(ctx, gatewayAPIDir(), "mod", "download", "sigs.k8s.io/gateway-api")
			_, servingErr := serving.CRDs(ctx)
			return nil, errors.Join(crdErr, err, servingErr, buildScaffold(ctx))
		},
	}
	os.Exit(stack.Main(plan, func() int {
		crds, err := gatewayCRDs(context.Background())
		if err == nil {
			cluster, err = startCluster(context.Background(), crds...)
		}
		if err != nil {
			return stack.Report(err)
		}
		return m.Run()
	}))
}

func startCluster(ctx context.Context, manifests ...string) (*stack.Cluster, error) {
	c, err := stack.StartCluster(ctx, append(manifests, daskCRD, eventingCRDs)...)
	if err != nil {
		return nil, err
	}
	roles, _ := fs.Glob(os.DirFS(filepath.Join(stack.Root(), "config")), "components/*/rbac.yaml")
	return c, c.InstallRoles(ctx, append(roles, "base/support/rbac.yaml")...)
}

// ownCluster is for a test that would disturb the others.
func ownCluster(t *testing.T, manifests ...string) *stack.Cluster {
	c := must(startCluster(t.Context(), manifests...))(t)
	t.Cleanup(c.Stop)
	return c
}
