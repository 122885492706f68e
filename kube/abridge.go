package kube

import (
	"context"
	"errors"
)

var errAbridged = errors.New("a record that was read without its data cannot be written")

// Abridge drops the data of the record's route, to save memory. Until Unabridge, the record cannot be written.
func (r *Record) Abridge() {
	r.abridged = true
	for _, rev := range r.Revisions() {
		rev.DataDigest, rev.Route.Data = digestOfData(rev), nil
	}
	if r.Deleted != nil {
		r.Deleted.Last.Data = nil
	}
}

func digestOfData(r *Revision) string { return digest(string(r.Route.Data)) }

// Abridged reports whether Abridge has dropped the record's data.
func (r *Record) Abridged() bool { return r.abridged }

// Unabridge gives a record, and a revision that was made from one of its own, their data back.
// The revision may be nil. The error is Lost if the record has changed.
func (c *Client) Unabridge(ctx context.Context, r *Record, rev *Revision) (*Record, *Revision, error) {
	if r.abridged {
		whole, err := c.Load(ctx, r.Namespace, r.ID)
		if err == nil && (!whole.Exists() || whole.stored.version != r.stored.version) {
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
