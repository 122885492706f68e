// Package stack runs the real programs that liveroute works with: etcd, the API
// server and its controllers, Traefik, and the function itself.
package stack

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/sandbox"
)

const dirVariable = "LIVEROUTE_STACK_DIR"

// Root returns the root of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Dir(filepath.Dir(filepath.Dir(file)))
}

// Dir returns the folder for this run's files. It is removed afterwards.
func Dir() string { return os.Getenv(dirVariable) }

// SetDir makes a folder the one for this run's files.
func SetDir(dir string) error { return os.Setenv(dirVariable, dir) }

// Binary returns the path of the liveroute program built for this run.
func Binary() string { return filepath.Join(Dir(), "liveroute") }

// Plan is what a run needs before it loses the network.
type Plan struct {
	Programs []programs.Program
	// Prepare, if set, runs outside the sandbox once the rest is in place. It
	// returns the files that the run inherits.
	Prepare func(context.Context) ([]*os.File, error)
	// Outside, if set, is called in place of the run where no sandbox is allowed.
	Outside func(reason error) int
}

// Main installs and builds what a plan needs, calls run inside a sandbox, and returns its exit code.
func Main(plan Plan, run func() int) int {
	if sandbox.Inside() {
		sandbox.Setup()
		return run()
	}
	dir, err := os.MkdirTemp("", "liveroute-")
	if err != nil {
		return Report(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	files, err := plan.prepare(context.Background(), dir)
	if err != nil {
		return Report(err)
	}
	code, err := sandbox.Run(nil, files...)
	if errors.Is(err, sandbox.ErrNotAllowed) && plan.Outside != nil {
		return plan.Outside(err)
	}
	return max(code, Report(err))
}

func (p Plan) prepare(ctx context.Context, dir string) ([]*os.File, error) {
	if err := SetDir(dir); err != nil {
		return nil, err
	}
	if err := programs.FromEnvironment().Ensure(ctx, p.Programs...); err != nil {
		return nil, err
	}
	if _, err := Go(ctx, Root(), "build", "-ldflags=-w", "-o", Binary(), "./function/cmd/liveroute"); err != nil || p.Prepare == nil {
		return nil, err
	}
	return p.Prepare(ctx)
}

// Report prints an error, if there is one, and returns the exit code for it.
func Report(err error) int {
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "error:", err)
	return 1
}

// Go runs the go command in a folder, and returns what it printed.
func Go(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	return Output(cmd)
}

// Output runs a command, and returns what it printed. Its error holds the command's complaints.
func Output(cmd *exec.Cmd) (string, error) {
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, &complaints)
	}
	return strings.TrimSpace(string(out)), err
}

// ModuleDir returns the source folder of a module that the module in dir requires.
func ModuleDir(ctx context.Context, dir, module string) (string, error) {
	return Go(ctx, dir, "list", "-m", "-f", "{{.Dir}}", module)
}

// Poll calls check until it returns nil or the time is up, and returns its last error.
func Poll(ctx context.Context, within time.Duration, check func() error) error {
	start := time.Now()
	for {
		err := check()
		if err == nil {
			return nil
		}
		if gone := new(ExitError); time.Since(start) > within || ctx.Err() != nil || errors.As(err, &gone) {
			return fmt.Errorf("after %s: %w", time.Since(start).Round(time.Millisecond), err)
		}
		time.Sleep(min(max(time.Since(start)/10, 5*time.Millisecond), 200*time.Millisecond))
	}
}

// addresses returns where one server can listen on the given ports: at an IP of
// its own inside a sandbox, and otherwise on free ports of loopback.
func addresses(ports ...int) ([]string, error) {
	all := make([]string, len(ports))
	if sandbox.HasAddresses() {
		ip := sandbox.NewIP()
		for i, port := range ports {
			all[i] = net.JoinHostPort(ip, strconv.Itoa(port))
		}
		return all, nil
	}
	for i := range ports {
		listener, err := Listen("127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }()
		all[i] = listener.Addr().String()
	}
	return all, nil
}

// Listen listens on a TCP address.
func Listen(address string) (net.Listener, error) {
	return new(net.ListenConfig).Listen(context.Background(), "tcp", address)
}
