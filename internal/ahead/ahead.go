// Package ahead lets work on many routes read their objects from one listing, in place of one by one.
// What it gives was read after its Reader was made, and may have changed since.
package ahead

import (
	"context"
	"sync"
	"sync/atomic"
)

const (
	// singleReads is how often a listing is asked for one object before it is made.
	singleReads = 8
	// listedForOne is how many objects in a listing cost the API server about as much as one that is read alone.
	listedForOne = 4
)

// Reader holds the listings that were made for some routes.
type Reader struct {
	ids      map[string]bool
	listings sync.Map // a key to its *listing
}

type listing[T any] struct {
	asked atomic.Int32
	once  sync.Once
	value T
	whole bool
}

type readerKey struct{}

// For returns the Reader for the routes with some ids, or nil if they are too few to need one.
func For(ids []string) *Reader {
	if len(ids) <= singleReads {
		return nil
	}
	r := &Reader{ids: map[string]bool{}}
	for _, id := range ids {
		r.ids[id] = true
	}
	return r
}

// In returns a context in which Listing uses the Reader, which may be nil.
func (r *Reader) In(ctx context.Context) context.Context {
	return context.WithValue(ctx, readerKey{}, r)
}

// Listing returns what list made for a key, if a context has a Reader and a listing is worth it.
// list reports whether it read all objects, which it must not if there are more than limit.
func Listing[T any](ctx context.Context, key any, list func(ids map[string]bool, limit int) (_ T, whole bool)) (none T, ok bool) {
	r, _ := ctx.Value(readerKey{}).(*Reader)
	if r == nil {
		return none, false
	}
	stored, _ := r.listings.LoadOrStore(key, new(listing[T]))
	l := stored.(*listing[T])
	if l.asked.Add(1) <= singleReads {
		return none, false
	}
	l.once.Do(func() {
		if value, whole := list(r.ids, listedForOne*len(r.ids)); whole {
			l.value, l.whole = value, true
		}
	})
	return l.value, l.whole
}
