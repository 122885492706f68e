package fair

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// patience is how long a reading that hangs holds up the next.
const patience = time.Second

// Readings holds the readings that are under way. Its zero value is ready.
type Readings struct {
	mu     sync.Mutex
	latest map[any]*reading
}

type reading struct {
	// began is zero while the reading waits for the one before it. Until then callers may join it.
	began   time.Time
	callers int
	cancel  func()

	done  chan struct{} // closed once the two below are set
	value any
	err   error
}

// Shared returns a reading that began after the call did, so that it is as fresh as the caller's own would be. While one is
// under way, all in the same lane who want it share the next. what says what is done, as in "list pods", and key to what.
// Nobody may change the value.
func Shared[T any](ctx context.Context, g *Readings, what string, key any, read func(context.Context) (T, error)) (none T, _ error) {
	key = [4]any{Of(ctx), what, key, (*T)(nil)}
	r := g.join(ctx, key, func(ctx context.Context) (any, error) { return read(ctx) })
	defer g.leave(key, r)
	select {
	case <-r.done:
		value, _ := r.value.(T)
		return value, r.err
	case <-ctx.Done():
		return none, fmt.Errorf("cannot %s: %w", what, ctx.Err())
	}
}

func (g *Readings) join(ctx context.Context, key any, read func(context.Context) (any, error)) *reading {
	g.mu.Lock()
	defer g.mu.Unlock()
	before := g.latest[key]
	if before != nil && before.began.IsZero() {
		before.callers++
		return before
	}
	// The first caller may hang up before the others.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r := &reading{callers: 1, cancel: cancel, done: make(chan struct{})}
	if g.latest == nil {
		g.latest = map[any]*reading{}
	}
	g.latest[key] = r
	go func() {
		if before != nil {
			select {
			case <-before.done:
			case <-time.After(patience - time.Since(before.began)):
			}
		}
		g.mu.Lock()
		r.began = time.Now()
		g.mu.Unlock()
		r.value, r.err = read(ctx)
		close(r.done)
	}()
	return r
}

func (g *Readings) leave(key any, r *reading) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if r.callers--; r.callers > 0 {
		return
	}
	if r.cancel(); g.latest[key] == r {
		delete(g.latest, key)
	}
}
