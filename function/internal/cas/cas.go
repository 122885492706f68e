// Package cas holds the one compare-and-swap loop.
package cas

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// Retry calls attempt, which reads and then writes, until no other writer comes between the two.
func Retry(ctx context.Context, attempt func() error) error {
	for losses := 1; ; losses++ {
		if err := attempt(); !kube.Lost(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return route.Unavailable.Errorf("the route's objects kept changing, or are still being deleted; try again")
		case <-time.After(rand.N(time.Duration(min(losses, 25)) * 2 * time.Millisecond)): //nolint:gosec // jitter
		}
	}
}
