package serving

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/liveroute/liveroute/test/stack"
)

// Image is the name under which Deploy expects liveroute's image.
const Image = "ko.local/liveroute"

// Deploy installs config/base as the manual says. The namespace traefik must exist.
func Deploy(ctx context.Context, cluster *stack.Cluster, token, eventToken, sweepToken string) error {
	dir, err := os.MkdirTemp(stack.Dir(), "mine-")
	if err != nil {
		return err
	}
	base, err := filepath.Rel(dir, filepath.Join(stack.Root(), "config", "base"))
	kustomization := fmt.Sprintf("resources: [%s]\nimages: [{name: liveroute, newName: %s}]\n", base, Image)
	if err = errors.Join(err, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600)); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"apply", "-k", filepath.Join(stack.Root(), "config", "base", "support")},
		{"-n", "liveroute", "create", "secret", "generic", "liveroute", "--from-literal=token=" + token,
			"--from-literal=event-token=" + eventToken, "--from-literal=sweep-token=" + sweepToken},
		{"apply", "-k", dir},
	} {
		if _, err := cluster.Kubectl(ctx, "", args...); err != nil {
			return err
		}
	}
	return nil
}
