//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"
)

var errNotLinux = errors.New("only Linux has them")

func start(*exec.Cmd) error { return errNotLinux }

func setup() error { return errNotLinux }

func addLocal(string) error { return errNotLinux }

// Start starts a command.
func Start(cmd *exec.Cmd) error { return cmd.Start() }

// Host needs a sandbox, which this system does not have.
type Host struct{ IP string }

// NewHost fails on this system.
func NewHost() (*Host, error) { return nil, errNotLinux }

// Start fails on this system.
func (*Host) Start(*exec.Cmd) error { return errNotLinux }

// AddName fails on this system.
func AddName(_, _ string) error { return errNotLinux }
