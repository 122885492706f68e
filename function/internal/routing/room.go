package routing

import (
	"encoding/json"
	"errors"
	"sync/atomic"

	"github.com/liveroute/liveroute/kube"
)

const (
	// roomSize takes a whole batch of ordinary routes. Each record is in memory a few times over until it is announced.
	roomSize = 4 << 20
	// backendSize stands for a backend's objects.
	backendSize = 2 << 10
)

var errNoRoom = errors.New("the entry must wait for the next part of its batch")

// room bounds the records that one part of a batch holds, since a short entry may name a large route. A nil room has no bounds.
type room struct{ used atomic.Int64 }

func (r *room) full() bool { return r != nil && r.used.Load() >= roomSize }

// take makes room for the states of one record, or returns errNoRoom. The first always fits.
func (r *room) take(states ...*kube.Record) error {
	if r == nil {
		return nil
	}
	var size int64
	for _, rec := range states {
		size = max(size, sizeOf(rec))
	}
	if r.used.Add(size)-size >= roomSize {
		return errNoRoom
	}
	return nil
}

func sizeOf(rec *kube.Record) int64 {
	text, _ := json.Marshal(rec) // it is stored as JSON
	size := len(text)
	for _, rev := range rec.Revisions() {
		size += backendSize * len(rev.Backends)
	}
	return int64(size)
}
