// Package e2e tests the built function against a real API server, garbage
// collector and Traefik, inside a private network.
package e2e

import (
	"context"
	"os"
	"testing"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

// cluster is shared by all tests, each of which has its own namespace, Traefiks and function.
var cluster *stack.Cluster

func TestMain(m *testing.M) {
	plan := stack.Plan{
		Programs:   append(programs.ControlPlane, programs.Traefik2, programs.Traefik3),
		BuildFlags: []string{"-race"},
	}
	os.Exit(stack.Main(plan, func() int {
		var err error
		if cluster, err = startCluster(context.Background()); err != nil {
			return stack.Report(err)
		}
		return m.Run()
	}))
}

func startCluster(ctx context.Context) (*stack.Cluster, error) {
	c, err := stack.StartCluster(ctx)
	if err != nil {
		return nil, err
	}
	return c, c.InstallRoles(ctx, "base/rbac.yaml")
}
