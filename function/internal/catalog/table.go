package catalog

import (
	"runtime/debug"

	"github.com/liveroute/liveroute/kube/record"
)

// smallData is not worth a second reading.
const smallData = 512

// Table holds many records in a memory that their data does not add to. It abridges those whose data is not small.
type Table struct {
	Records []*record.Record
	// mayKeep, if set, lets a record of that much data stay whole.
	mayKeep func(size int64) bool
}

// tableWithData returns a Table that abridges only past an allowance, which all such tables share until they are released.
func (c *Catalog) tableWithData() (_ *Table, release func()) {
	allowance, kept := min(debug.SetMemoryLimit(-1)/4, 64<<20), int64(0)
	return &Table{mayKeep: func(size int64) bool {
		if c.dataKept.Add(size) > allowance {
			c.dataKept.Add(-size)
			return false
		}
		kept += size
		return true
	}}, func() { c.dataKept.Add(-kept) }
}

// Add adds a record, which it may abridge.
func (t *Table) Add(rec *record.Record) {
	t.Records = append(t.Records, rec)
	size := 0
	for _, rev := range rec.Revisions() {
		size += len(rev.Route.Data)
	}
	if rec.Deleted != nil {
		size += len(rec.Deleted.Last.Data)
	}
	if size > smallData && (t.mayKeep == nil || !t.mayKeep(int64(size))) {
		rec.DropData()
	}
}
