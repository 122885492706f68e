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

// AddName fails on this system.
func AddName(_, _ string) error { return errNotLinux }
