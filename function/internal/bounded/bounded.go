// Package bounded keeps one step of a request from taking all its time, or all the connections.
package bounded

import (
	"context"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/internal/lanes"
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

// Turn waits until the caller has no other work of a kind under way. It is for work that holds the caller's whole table in memory.
func Turn(ctx context.Context, kind string) (done func(), _ error) {
	done, err := lanes.Turn(ctx, kind)
	if err != nil {
		return nil, route.Unavailable.Errorf("this caller's earlier %s is still under way, and only one runs at a time; try again", kind)
	}
	return done, nil
}

// Each does something for every item, a few at a time. No item can stop the others.
func Each[T any](ctx context.Context, items []T, do func(context.Context, T)) {
	_ = kube.Each(ctx, items, func(ctx context.Context, _ int, item T) error {
		do(ctx, item)
		return nil
	})
}
