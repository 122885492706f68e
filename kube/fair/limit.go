package fair

import (
	"context"
	"time"
)

// Limit gives the time that a step may take, from the time that is left.
type Limit func(left time.Duration) time.Duration

// Share is the limit of a fraction of what is left.
func Share(fraction float64) Limit {
	return func(left time.Duration) time.Duration { return time.Duration(fraction * float64(left)) }
}

// Within returns the context for a step.
func Within(ctx context.Context, limit Limit) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, limit(time.Until(deadline)))
}
