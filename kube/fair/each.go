package fair

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Each calls do for all items, a few at a time, and returns the first error.
func Each[T any](ctx context.Context, items []T, do func(context.Context, int, T) error) error {
	if len(items) == 1 { // as is usual, and a new goroutine would have to grow its stack first
		return do(ctx, 0, items[0])
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, item := range items {
		group.Go(func() error { return do(ctx, i, item) })
	}
	return group.Wait()
}

// All is Each for work in which no item can stop the others.
func All[T any](ctx context.Context, items []T, do func(context.Context, T)) {
	_ = Each(ctx, items, func(ctx context.Context, _ int, item T) error {
		do(ctx, item)
		return nil
	})
}

// Gather is Each for sources of many values. It visits one value at a time, while the sources read a few ahead.
func Gather[S, T any](ctx context.Context, sources []S, visit func(T), read func(_ context.Context, _ int, _ S, found func(T)) error) (err error) {
	values := make(chan T, 128)
	go func() {
		defer close(values)
		err = Each(ctx, sources, func(ctx context.Context, i int, source S) error {
			return read(ctx, i, source, func(value T) { values <- value })
		})
	}()
	for value := range values {
		visit(value)
	}
	return err
}
