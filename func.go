// Package liveroute is where `kn func` looks for the function. Its code is in
// the function package.
package liveroute

import "github.com/liveroute/liveroute/function"

// New returns the function, to be started by Knative's Go runtime.
func New() *function.Function { return function.New() }
