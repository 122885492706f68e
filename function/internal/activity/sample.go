package activity

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/liveroute/liveroute/function/internal/notes"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// Sample is a tenant's notes, and the counters as they were just afterwards. An empty one knows of no activity.
type Sample struct {
	taking   sync.WaitGroup // done once the rest is set
	began    time.Time
	notes    *notes.Copy[note] // nil if there is nothing to compare with
	readings map[string]reading
	err      error
}

type reading struct {
	marksOf probe.Reading
	at      time.Time
	err     error
}

// Times is what is known of some routes' activity.
type Times struct {
	sample *Sample
	// Err says why some activity may have been missed.
	Err error
}

// Note stores what the sample shows of some routes.
func (s *Sample) Note(ctx context.Context, routes []*record.Record) Times {
	return s.note(ctx, routes, false)
}

// NoteAll is Note for all the routes that the tenant has, and forgets those that are gone.
func (s *Sample) NoteAll(ctx context.Context, routes []*record.Record) Times {
	return s.note(ctx, routes, true)
}

func (s *Sample) note(ctx context.Context, routes []*record.Record, forgetOthers bool) Times {
	if s.taking.Wait(); s.notes == nil {
		return Times{s, s.err}
	}
	changes := map[string]note{}
	if forgetOthers {
		for id, n := range s.notes.All {
			if n.time().Before(s.began) { // a later one may be of a route that is newer than the listing
				changes[id] = note{}
			}
		}
	}
	for _, rec := range routes {
		delete(changes, rec.ID)
		if r, read := s.readings[rec.Active.Route.Class]; read {
			if next, moved := s.notes.Get(rec.ID).after(r.marksOf(rec), r.err == nil, r.at); moved {
				changes[rec.ID] = next
			}
		}
	}
	ctx, cancel := fair.Within(ctx, writeTime)
	defer cancel()
	return Times{s, cmp.Or(s.notes.Write(ctx, changes), s.err)}
}

// Last returns when a route was last found to have been used, or the zero time. It gives only what
// is stored: a time that could not be would be new at each sample, and keep an idle server alive.
func (t Times) Last(rec *record.Record) time.Time {
	if t.sample.notes == nil {
		return time.Time{}
	}
	if last := t.sample.notes.Get(rec.ID).time(); last.After(rec.Created()) {
		return last
	}
	return time.Time{} // that was an earlier route with this id
}

// IdleSince returns the time since which a route has been neither changed nor used, or the zero time if that is not known.
func (t Times) IdleSince(rec *record.Record) time.Time {
	if _, read := t.sample.readings[rec.Active.Route.Class]; !read || t.Err != nil {
		return time.Time{}
	}
	return slices.MaxFunc([]time.Time{t.Last(rec), rec.Stamp}, time.Time.Compare)
}
