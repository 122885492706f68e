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

// take makes room for a record, and the revision that is wanted of it, or returns errNoRoom. The first always fits. want may be nil.
func (r *room) take(rec *kube.Record, want *kube.Revision) error {
	if r == nil {
		return nil
	}
	text, _ := json.Marshal([]any{rec, want}) // as they are stored
	backends := 0
	for _, rev := range []*kube.Revision{rec.Active, rec.Staged, want} {
		if rev != nil {
			backends = max(backends, len(rev.Backends))
		}
	}
	if size := int64(len(text) + backends*backendSize); r.used.Add(size)-size >= roomSize {
		return errNoRoom
	}
	return nil
}
