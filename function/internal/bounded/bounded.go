// Package bounded keeps one step of a request from taking all its time, or all the connections.
package bounded

import (
	"context"
	"time"

	"github.com/liveroute/liveroute/kube"
)

// Limit gives the time that a step may take, from the time that is left.
type Limit func(left time.Duration) time.Duration

// Share is the limit of a fraction of what is left.
func Share(fraction float64) Limit {
	return func(left time.Duration) time.Duration { return time.Duration(fraction * float64(left)) }
}

// Time returns the context for a step.
func Time(ctx context.Context, limit Limit) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, limit(time.Until(deadline)))
}

// Each does something for every item, a few at a time. No item can stop the others.
func Each[T any](ctx context.Context, items []T, do func(context.Context, T)) {
	_ = kube.Each(ctx, items, func(ctx context.Context, _ int, item T) error {
		do(ctx, item)
		return nil
	})
}
