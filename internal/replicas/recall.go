package replicas

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// LookAgainAfter returns how long something that has waited for a time leaves the API server alone.
func LookAgainAfter(waited time.Duration) time.Duration {
	return min(max(waited, time.Second), 4*time.Second)
}

// memory holds what one test of a wait has learned from the API server.
type memory struct {
	mu       sync.Mutex
	verdicts map[string]verdict
}

type verdict struct {
	value any
	err   error
	// passed is set on a check's success, which is not checked again while the test fails.
	passed        bool
	first, latest time.Time
}

type memoryKey struct{}

// Recall makes a check that needs the API server, unless the test of a wait has made it before. key must hold all that
// the replica said. A fault is checked again now and then, and a success once more before the test passes.
func Recall(ctx context.Context, key string, check func() error) error {
	return remember(ctx, key, func() verdict {
		err := check()
		return verdict{err: err, passed: err == nil}
	}).err
}

// Reread is Recall for a reading, which is repeated now and then whatever it gave.
func Reread[T any](ctx context.Context, key string, read func() (T, error)) (T, error) {
	v := remember(ctx, key, func() verdict {
		value, err := read()
		return verdict{value: value, err: err}
	})
	return v.value.(T), v.err
}

func remember(ctx context.Context, key string, learn func() verdict) verdict {
	m, waiting := ctx.Value(memoryKey{}).(*memory)
	if !waiting {
		return learn()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	old, known := m.verdicts[key]
	if known && (old.passed || time.Since(old.latest) < LookAgainAfter(old.latest.Sub(old.first))) {
		return old
	}
	now := time.Now()
	v := learn()
	if v.first, v.latest = old.first, now; !known {
		v.first = now
	}
	if m.verdicts == nil {
		m.verdicts = map[string]verdict{}
	}
	m.verdicts[key] = v
	return v
}

// forgetIfStale drops all successes if any is from before a time, and reports whether it did. Dropping only those, two could be stale in turn for ever.
func (m *memory) forgetIfStale(before time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	stale := slices.ContainsFunc(slices.Collect(maps.Values(m.verdicts)), func(v verdict) bool { return v.passed && v.latest.Before(before) })
	maps.DeleteFunc(m.verdicts, func(_ string, v verdict) bool { return stale && v.passed })
	return stale
}
