package probe

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/liveroute/liveroute/kube/record"
)

// lookAgainAfter returns how long something that has waited for a time leaves the API server alone.
func lookAgainAfter(waited time.Duration) time.Duration {
	return min(max(waited, time.Second), 4*time.Second)
}

// Memory holds what one check of a wait has learned from the API server.
type Memory struct {
	mu       sync.Mutex
	verdicts map[string]verdict
}

type verdict struct {
	value any
	err   error
	// passed is set on a comparison's success, which is not repeated while the check fails.
	passed        bool
	first, latest time.Time
}

// Recall makes a comparison that needs the API server, unless it has been made before. key must hold all that
// the replica said. A fault is checked again now and then, and a success once more before the check passes.
func (m *Memory) Recall(key string, compare func() error) error {
	return m.remember(key, func() verdict {
		err := compare()
		return verdict{err: err, passed: err == nil}
	}).err
}

// Reread is Recall for a reading, which is repeated now and then whatever it gave.
func Reread[T any](m *Memory, key string, read func() (T, error)) (T, error) {
	v := m.remember(key, func() verdict {
		value, err := read()
		return verdict{value: value, err: err}
	})
	return v.value.(T), v.err
}

func (m *Memory) remember(key string, learn func() verdict) verdict {
	m.mu.Lock()
	defer m.mu.Unlock()
	old, known := m.verdicts[key]
	if known && (old.passed || time.Since(old.latest) < lookAgainAfter(old.latest.Sub(old.first))) {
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
func (m *Memory) forgetIfStale(before time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	stale := slices.ContainsFunc(slices.Collect(maps.Values(m.verdicts)), func(v verdict) bool { return v.passed && v.latest.Before(before) })
	maps.DeleteFunc(m.verdicts, func(_ string, v verdict) bool { return stale && v.passed })
	return stale
}

// CheckEndpoints is the store's, recalled.
func (m *Memory) CheckEndpoints(ctx context.Context, store *record.Store, rec *record.Record, rev *record.Revision) error {
	return m.Recall("endpoints", func() error { return store.CheckEndpoints(ctx, rec, rev) })
}
