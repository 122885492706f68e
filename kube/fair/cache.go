package fair

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
)

// Cache remembers values for a time. Its zero value is ready.
type Cache[K comparable, V any] struct {
	once     sync.Once
	entries  *cache.Expiring
	readings Readings
}

func (c *Cache[K, V]) expiring() *cache.Expiring {
	c.once.Do(func() { c.entries = cache.NewExpiring() })
	return c.entries
}

// Get returns a value, unless its time is over.
func (c *Cache[K, V]) Get(key K) (none V, known bool) {
	if value, known := c.expiring().Get(key); known {
		return value.(V), true
	}
	return none, false
}

// Set remembers a value for a time.
func (c *Cache[K, V]) Set(key K, value V, fresh time.Duration) { c.expiring().Set(key, value, fresh) }

// Delete forgets a value.
func (c *Cache[K, V]) Delete(key K) { c.expiring().Delete(key) }

// Load returns a value that was read within a time, or else shares a new reading. A failure is not remembered.
func (c *Cache[K, V]) Load(ctx context.Context, what string, key K, fresh time.Duration, read func(context.Context) (V, error)) (V, error) {
	if value, known := c.Get(key); known {
		return value, nil
	}
	return Shared(ctx, &c.readings, what, key, func(ctx context.Context) (V, error) {
		if value, known := c.Get(key); known { // from the reading that this one waited for
			return value, nil
		}
		value, err := read(ctx)
		if err == nil {
			c.Set(key, value, fresh)
		}
		return value, err
	})
}

// LastGood is a Cache whose values outlast a failure to read them again.
type LastGood[K comparable, V any] struct {
	outcomes Cache[K, outcome[V]]
	values   sync.Map
}

type outcome[V any] struct {
	value V
	err   error
}

// Load is as for a Cache, but its error shows only while there has been no success. A failure holds
// for a few times as long as it took, so that something dead slows few requests.
func (c *LastGood[K, V]) Load(ctx context.Context, key K, fresh time.Duration, read func(context.Context) (V, error)) (V, error) {
	if last, known := c.outcomes.Get(key); known {
		return last.value, last.err
	}
	// What is remembered for all must not depend on one caller's queue, or on its hanging up.
	ctx = Outside(context.WithoutCancel(ctx))
	got, _ := Shared(ctx, &c.outcomes.readings, "read", key, func(ctx context.Context) (outcome[V], error) {
		if last, known := c.outcomes.Get(key); known {
			return last, nil
		}
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		start, fresh := time.Now(), fresh
		value, err := read(ctx)
		if err == nil {
			c.values.Store(key, value)
		} else {
			fresh = max(time.Second, min(5*time.Since(start), 5*time.Second))
		}
		if good, known := c.values.Load(key); known {
			value, err = good.(V), nil
		}
		c.outcomes.Set(key, outcome[V]{value, err}, fresh)
		return outcome[V]{value, err}, nil
	})
	return got.value, got.err
}
