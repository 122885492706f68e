// Package sandbox runs the current program again in private network, mount and
// process namespaces. Its traffic stays inside, and nothing it starts outlives it.
//
// Kubernetes refuses loopback addresses in Endpoints, so backends need addresses
// of their own. A private network is where those can be made up.
package sandbox

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"os/signal"
	"sync/atomic"
	"syscall"
)

const insideVariable = "LIVEROUTE_SANDBOX"

// The ranges whose addresses are all local inside the sandbox. They are set aside for tests by RFC 2544.
const (
	PodRange     = "198.18.0.0/16"
	ServiceRange = "198.19.0.0/17"
)

// ErrNotAllowed is in the error of Run where the system gives out no namespaces.
var ErrNotAllowed = errors.New("this system allows no private network namespace")

// Inside reports whether the process was started by Run.
func Inside() bool { return os.Getenv(insideVariable) != "" && os.Getpid() == 1 }

// Run runs the current program again inside a new sandbox, and returns its exit
// code. The program must call Setup there. It inherits files from descriptor 3 up.
func Run(env []string, files ...*os.File) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	cmd := &exec.Cmd{
		Path: self, Args: os.Args, Env: append(append(os.Environ(), env...), insideVariable+"=1"),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, ExtraFiles: files,
	}
	if err := start(cmd); err != nil {
		return 0, fmt.Errorf("%w: %w", ErrNotAllowed, err)
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case s := <-signals:
			_ = cmd.Process.Signal(s)
		case <-done:
			if code := cmd.ProcessState.ExitCode(); code < 0 {
				return 1, fmt.Errorf("the sandbox ended early: %s", cmd.ProcessState)
			} else if code != exitNotAllowed {
				return code, nil
			}
			return 0, ErrNotAllowed
		}
	}
}

// exitNotAllowed is how Setup tells Run that the namespaces came without the right to use them.
const exitNotAllowed = 77

// Setup readies the sandbox from inside. If it cannot, it ends the process.
func Setup() {
	if err := setup(); err != nil {
		fmt.Fprintln(os.Stderr, "cannot set up the sandbox:", err)
		os.Exit(exitNotAllowed)
	}
	hasAddresses = true
}

var hasAddresses bool

// HasAddresses reports whether Setup has run, so that NewIP's addresses are local.
func HasAddresses() bool { return hasAddresses }

var lastHost atomic.Uint32

// NewIP returns an IPv4 address in the sandbox that nothing has used.
func NewIP() string {
	n := lastHost.Add(1)
	return netip.AddrFrom4([4]byte{198, 18, byte(n / 250), byte(n%250 + 1)}).String()
}

// NewIPv6 returns an IPv6 address in the sandbox that nothing has used.
func NewIPv6() (string, error) {
	ip := fmt.Sprintf("2001:db8::%x", lastHost.Add(1))
	return ip, addLocal(ip + "/128")
}

// OwnAddress returns an address of the machine that is not loopback, for use without a sandbox.
func OwnAddress() (string, error) {
	addresses, err := net.InterfaceAddrs()
	for _, address := range addresses {
		if prefix, ok := address.(*net.IPNet); ok && prefix.IP.To4() != nil && prefix.IP.IsGlobalUnicast() {
			return prefix.IP.String(), nil
		}
	}
	return "", errors.Join(errors.New("the machine has no IPv4 address besides loopback"), err)
}
