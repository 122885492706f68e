package kube

import (
	"context"
	"slices"
	"time"

	"github.com/liveroute/liveroute/kube/fair"
)

// Guard keeps a rule that spans several objects, which no one compare-and-swap can. A writer looks, writes, and
// looks again. So of two that race past the first look, at least one sees the other, and takes its write back.
// Any of its functions may be nil.
type Guard struct {
	// Before may refuse the write.
	Before func(context.Context) error
	// After says why the write must not stay.
	After func(context.Context) error
	// Release ends what a Before that passed has begun. Its error is why nothing was written, or nil.
	Release func(context.Context, error)
}

// takeBackTime is the least that undoing a write gets.
const takeBackTime = time.Second

// Guarded writes if all guards allow it, and then asks them again in reverse order.
// If one objects afterwards, takeBack hears why, even if the caller has hung up.
func Guarded(ctx context.Context, write func() error, takeBack func(context.Context, error), guards ...Guard) error {
	var unwritten error
	for _, g := range guards {
		if g.Before != nil {
			if unwritten = g.Before(ctx); unwritten != nil {
				return unwritten
			}
		}
		if g.Release != nil {
			defer func() { g.Release(ctx, unwritten) }()
		}
	}
	if unwritten = write(); unwritten != nil {
		return unwritten
	}
	for _, g := range slices.Backward(guards) {
		if g.After == nil {
			continue
		}
		if err := g.After(ctx); err != nil {
			deadline, _ := ctx.Deadline()
			undoing, cancel := context.WithTimeout(fair.Outside(context.WithoutCancel(ctx)), max(time.Until(deadline), takeBackTime))
			defer cancel()
			takeBack(undoing, err)
			return err
		}
	}
	return nil
}
