// Package release builds what liveroute ships: the program, its image and its archives.
package release

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/liveroute/liveroute/test/stack"
)

// Build returns the static program for a platform such as linux/amd64.
func Build(ctx context.Context, platform string) ([]byte, error) {
	system, arch, ok := strings.Cut(platform, "/")
	if !ok {
		return nil, fmt.Errorf("the platform %q is not like linux/amd64", platform)
	}
	dir, err := os.MkdirTemp("", "liveroute-build-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	// The Makefile holds the flags, so that every way to get the program gives the same one.
	cmd := exec.CommandContext(ctx, "make", "-C", stack.Root(), "install", "BINDIR="+dir)
	cmd.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+arch)
	if _, err := stack.Output(cmd); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, "liveroute"))
}
