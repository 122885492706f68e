package main

import (
	"golang.org/x/sys/unix"

	"github.com/liveroute/liveroute/test/stack"
)

// capMemory limits what a process may allocate. A cgroup would need root.
func capMemory(p *stack.Process, bytes uint64) error {
	return unix.Prlimit(p.Cmd.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: bytes, Max: bytes}, nil)
}
