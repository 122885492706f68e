package kube

import (
	"context"
	"errors"
)

const (
	// dataAllowance is how much of its routes' data a table holds. A usual one has much less.
	dataAllowance = 4 << 20
	// smallData is not worth a second reading.
	smallData = 512
)

var errAbridged = errors.New("a record that was read without its data cannot be written")

// Table holds many records in a memory that their data does not add to. Past an allowance, it abridges them: it leaves out their data.
type Table struct {
	Records []*Record
	data    int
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
	if t.data += size; size <= smallData || t.data <= dataAllowance {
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
