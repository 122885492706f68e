package routing

import (
	"encoding/json"
	"errors"
	"sync/atomic"

	"github.com/liveroute/liveroute/kube/record"
)

const (
	// budgetSize takes a whole batch of ordinary routes. Each record is in memory a few times over until it is announced.
	budgetSize = 4 << 20
	// backendSize stands for a backend's objects.
	backendSize = 2 << 10
)

var errOverBudget = errors.New("the entry must wait for the next part of its batch")

// memoryBudget bounds the records that one part of a batch holds, since a short entry may name a large route. A nil one has no bounds.
type memoryBudget struct{ used atomic.Int64 }

func (b *memoryBudget) full() bool { return b != nil && b.used.Load() >= budgetSize }

// take makes room for a record, and the revision that is wanted of it, or returns errOverBudget. The first always fits. want may be nil.
func (b *memoryBudget) take(rec *record.Record, want *record.Revision) error {
	if b == nil {
		return nil
	}
	text, _ := json.Marshal([]any{rec, want}) // as they are stored
	backends := 0
	for _, rev := range []*record.Revision{rec.Active, rec.Staged, want} {
		if rev != nil {
			backends = max(backends, len(rev.Backends))
		}
	}
	if size := int64(len(text) + backends*backendSize); b.used.Add(size)-size >= budgetSize {
		return errOverBudget
	}
	return nil
}
