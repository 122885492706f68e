//go:build !linux

package main

import (
	"errors"

	"github.com/liveroute/liveroute/test/stack"
)

func capMemory(*stack.Process, uint64) error { return errors.ErrUnsupported }
