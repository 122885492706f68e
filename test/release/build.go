// Package release builds what liveroute ships: the program, its image and its archives.
package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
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

// Prebuild fills Go's caches for `make install` and `make image` on this machine's architecture, for a run that will have no network.
func Prebuild(ctx context.Context) error {
	_, err := Build(ctx, "linux/"+runtime.GOARCH)
	_, toolErr := stack.Go(ctx, stack.Root(), "-C", "test", "build", "-o", os.DevNull, "./cmd/release")
	return errors.Join(err, toolErr)
}
