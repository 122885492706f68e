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
	err           error
	first, latest time.Time
}

type memoryKey struct{}

// Recall makes a check that needs the API server, unless the test of a wait has made it before. key must hold all that
// the replica said. A fault is checked again now and then, and a success once more before the test passes.
func Recall(ctx context.Context, key string, check func() error) error {
	m, waiting := ctx.Value(memoryKey{}).(*memory)
	if !waiting {
		return check()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	v, known := m.verdicts[key]
	if known && (v.err == nil || time.Since(v.latest) < LookAgainAfter(v.latest.Sub(v.first))) {
		return v.err
	}
	if v.latest = time.Now(); !known {
		v.first = v.latest
	}
	if m.verdicts == nil {
		m.verdicts = map[string]verdict{}
	}
	v.err = check()
	m.verdicts[key] = v
	return v.err
}

// forgetIfStale drops all successes if any is from before a time, and reports whether it did. Dropping only those, two could be stale in turn for ever.
func (m *memory) forgetIfStale(before time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	stale := slices.ContainsFunc(slices.Collect(maps.Values(m.verdicts)), func(v verdict) bool { return v.err == nil && v.latest.Before(before) })
	maps.DeleteFunc(m.verdicts, func(_ string, v verdict) bool { return stale && v.err == nil })
	return stale
}
