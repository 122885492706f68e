package record

import (
	"context"
	"errors"

	"github.com/liveroute/liveroute/kube"
)

var errDataDropped = errors.New("a record that was read without its data cannot be written")

// DropData drops the data of the record's route, to save memory. Until RestoreData, the record cannot be written.
func (r *Record) DropData() {
	r.dataDropped = true
	for _, rev := range r.Revisions() {
		rev.DataDigest, rev.Route.Data = digestOfData(rev), nil
	}
	if r.Deleted != nil {
		r.Deleted.Last.Data = nil
	}
}

func digestOfData(r *Revision) string { return kube.Digest(string(r.Route.Data)) }

// DataDropped reports whether DropData has dropped the record's data.
func (r *Record) DataDropped() bool { return r.dataDropped }

// RestoreData gives a record, and a revision that was made from one of its own, their data back.
// The revision may be nil. The error is a conflict if the record has changed.
func (st *Store) RestoreData(ctx context.Context, r *Record, rev *Revision) (*Record, *Revision, error) {
	if r.dataDropped {
		whole, err := st.Load(ctx, r.Namespace, r.ID)
		if err == nil && (!whole.Exists() || whole.stored.version != r.stored.version) {
			err = kube.ErrConflict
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
	return nil, nil, kube.ErrConflict
}
