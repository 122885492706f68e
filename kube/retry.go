package kube

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
)

// Retry calls attempt, which reads and then writes, until no other writer comes between the two.
func Retry(ctx context.Context, attempt func() error) error {
	for losses, start := 1, time.Now(); ; losses++ {
		if err := attempt(); !IsConflict(err) {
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

// ErrConflict says that an object is no longer as it was read.
var ErrConflict = errors.New("another writer came first")

// IsConflict reports whether err means ErrConflict.
func IsConflict(err error) bool {
	return errors.Is(err, ErrConflict) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}

// IsRefusal tells a verdict, which a conflict is too, from a passing fault.
func IsRefusal(err error) bool {
	return err != nil && (IsConflict(err) || route.AsProblem(err).Lasting())
}
