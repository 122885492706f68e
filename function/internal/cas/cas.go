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
	for losses, start := 1, time.Now(); ; losses++ {
		if err := attempt(); !kube.Lost(err) {
			return err
		}
		// An object that is being deleted may stay for long.
		pause := min(max(time.Duration(losses)*2*time.Millisecond, time.Since(start)/2), 3*time.Second)
		select {
		case <-ctx.Done():
			return route.Unavailable.Errorf("the route's objects kept changing, or are still being deleted; try again")
		case <-time.After(rand.N(pause)): //nolint:gosec // jitter
		}
	}
}
