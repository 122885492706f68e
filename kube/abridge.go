package kube

import (
	"context"
	"errors"
	"math"
	"runtime/debug"
	"sync/atomic"
)

// smallData is not worth a second reading.
const smallData = 512

var errAbridged = errors.New("a record that was read without its data cannot be written")

// Table holds many records in a memory that their data does not add to. It abridges them: it leaves out their data, unless that is small.
type Table struct {
	Records []*Record
	// mayKeep, if set, lets a record of that much data stay whole.
	mayKeep func(size int64) bool
}

// TableWithData returns a Table that abridges only past an allowance, which all such tables share until their contexts end.
func (c *Client) TableWithData(ctx context.Context) *Table {
	allowance := min(debug.SetMemoryLimit(-1)/4, 64<<20)
	var kept atomic.Int64
	context.AfterFunc(ctx, func() { c.dataKept.Add(-kept.Swap(math.MinInt64)) })
	return &Table{mayKeep: func(size int64) bool {
		if c.dataKept.Add(size) <= allowance && kept.Add(size) > 0 {
			return true
		}
		c.dataKept.Add(-size)
		return false
	}}
}

// Add adds a record, which it may abridge.
func (t *Table) Add(r *Record) {
	t.Records = append(t.Records, r)
	size := 0
	for _, rev := range r.Revisions() {
		size += len(rev.Route.Data)
	}
	if r.Deleted != nil {
		size += len(r.Deleted.Last.Data)
	}
	if size <= smallData || (t.mayKeep != nil && t.mayKeep(int64(size))) {
		return
	}
	r.abridged = true
	for _, rev := range r.Revisions() {
		rev.DataDigest, rev.Route.Data = digestOfData(rev), nil
	}
	if r.Deleted != nil {
		r.Deleted.Last.Data = nil
	}
}

func digestOfData(r *Revision) string { return digest(string(r.Route.Data)) }

// Abridged reports whether a Table has left out the record's data.
func (r *Record) Abridged() bool { return r.abridged }

// Unabridge gives a record, and a revision that was made from one of its own, their data back.
// The revision may be nil. The error is Lost if the record has changed.
func (c *Client) Unabridge(ctx context.Context, r *Record, rev *Revision) (*Record, *Revision, error) {
	if r.abridged {
		whole, err := c.Load(ctx, r.Namespace, r.ID)
		if err == nil && (!whole.Exists() || whole.stored.ResourceVersion != r.stored.ResourceVersion) {
			err = ErrLost
		}
		if r = whole; err != nil {
			return nil, nil, err
		}
	}
	if rev == nil || rev.DataDigest == "" {
		return r, rev, nil
	}
	for _, source := range r.Revisions() {
		if digestOfData(source) == rev.DataDigest {
			whole := *rev
			whole.DataDigest, whole.Route.Data = "", source.Route.Data
			return r, &whole, nil
		}
	}
	return nil, nil, ErrLost
}
