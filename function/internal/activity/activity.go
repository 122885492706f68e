// Package activity works out when each route was last used. A proxy's counters carry no time, so
// it notes how they stood, and takes the time at which it finds that one has moved.
package activity

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/liveroute/liveroute/function/internal/bounded"
	"github.com/liveroute/liveroute/function/internal/classes"
	"github.com/liveroute/liveroute/function/internal/notes"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// How long a sample may take to read and to write. A listing does not wait longer for it.
func readTime(left time.Duration) time.Duration  { return min(left/2, 3*time.Second) }
func writeTime(left time.Duration) time.Duration { return min(left/2, 2*time.Second) }

// slowReading is the time from which readings for single routes are rationed.
const slowReading = 50 * time.Millisecond

// Keeper takes samples.
type Keeper struct {
	Kube     *kube.Client
	Settings *settings.Settings
	Classes  *classes.Set

	// resting holds, by class, until when a single route does without a reading.
	resting sync.Map
}

// Sample is a tenant's notes, and the counters as they were just afterwards. An empty one knows of no activity.
type Sample struct {
	taking   sync.WaitGroup // done once the rest is set
	began    time.Time
	notes    *notes.Copy[note] // nil if there is nothing to compare with
	readings map[string]reading
	err      error
}

type reading struct {
	marksOf proxy.Reading
	at      time.Time
	err     error
}

// Begin takes a sample of a tenant's classes, while the caller reads the routes.
func (k *Keeper) Begin(ctx context.Context, t *settings.Tenant) *Sample {
	return k.begin(ctx, t, t.Classes, func(string) bool { return true })
}

// BeginForOne is Begin for one route. A reading costs the proxy as much as for all of
// them, so those of a large table get no more than a tenth of the time.
func (k *Keeper) BeginForOne(ctx context.Context, t *settings.Tenant, class string) *Sample {
	return k.begin(ctx, t, []string{class}, func(class string) bool {
		until, resting := k.resting.Load(class)
		return !resting || time.Now().After(until.(time.Time))
	})
}

func (k *Keeper) begin(ctx context.Context, t *settings.Tenant, names []string, due func(class string) bool) *Sample {
	s := &Sample{began: time.Now(), readings: map[string]reading{}}
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return k.Classes.Get(name) == nil || k.Classes.Get(name).Meter == nil })
	s.taking.Go(func() {
		if len(names) == 0 {
			return
		}
		ctx, cancel := bounded.Time(ctx, readTime)
		defer cancel()
		// The notes come first. Counters that are older than they are would look as if they had moved.
		stored, err := notes.Book[note]{Kube: k.Kube, Namespace: k.Settings.Namespace, Tenant: t.Name, Topic: "activity"}.Read(ctx)
		if s.err = err; err != nil {
			return
		}
		s.notes = stored
		var mu sync.Mutex
		bounded.Each(ctx, slices.DeleteFunc(names, func(name string) bool { return !due(name) }), func(ctx context.Context, name string) {
			r := k.read(ctx, name)
			mu.Lock()
			defer mu.Unlock()
			s.readings[name], s.err = r, cmp.Or(s.err, r.err)
		})
	})
	return s
}

func (k *Keeper) read(ctx context.Context, class string) reading {
	start := time.Now()
	marksOf, err := k.Classes.Get(class).Meter(ctx)
	if took := time.Since(start); took > slowReading {
		k.resting.Store(class, time.Now().Add(9*took))
	}
	return reading{marksOf, time.Now(), err}
}

// Times is what is known of some routes' activity.
type Times struct {
	sample *Sample
	// Err says why some activity may have been missed.
	Err error
}

// Note stores what the sample shows of some routes.
func (s *Sample) Note(ctx context.Context, routes []*kube.Record) Times {
	return s.note(ctx, routes, false)
}

// NoteAll is Note for all the routes that the tenant has, and forgets those that are gone.
func (s *Sample) NoteAll(ctx context.Context, routes []*kube.Record) Times {
	return s.note(ctx, routes, true)
}

func (s *Sample) note(ctx context.Context, routes []*kube.Record, forgetOthers bool) Times {
	if s.taking.Wait(); s.notes == nil {
		return Times{s, s.err}
	}
	changes := map[string]*note{}
	if forgetOthers {
		for id, n := range s.notes.All() {
			if n.time().Before(s.began) { // a later one may be of a route that is newer than the listing
				changes[id] = nil
			}
		}
	}
	for _, rec := range routes {
		delete(changes, rec.ID)
		if r, read := s.readings[rec.Active.Route.Class]; read {
			if next, moved := s.notes.Get(rec.ID).after(r.marksOf(rec), r.err == nil, r.at); moved {
				changes[rec.ID] = &next
			}
		}
	}
	ctx, cancel := bounded.Time(ctx, writeTime)
	defer cancel()
	return Times{s, cmp.Or(s.notes.Write(ctx, changes), s.err)}
}

// Last returns when a route was last found to have been used, or the zero time. It gives only what
// is stored: a time that could not be would be new at each sample, and keep an idle server alive.
func (t Times) Last(rec *kube.Record) time.Time {
	if t.sample.notes == nil {
		return time.Time{}
	}
	if last := t.sample.notes.Get(rec.ID).time(); last.After(rec.Created()) {
		return last
	}
	return time.Time{} // that was an earlier route with this id
}

// IdleSince returns the time since which a route has been neither changed nor used, or the zero time if that is not known.
func (t Times) IdleSince(rec *kube.Record) time.Time {
	if _, read := t.sample.readings[rec.Active.Route.Class]; !read || t.Err != nil {
		return time.Time{}
	}
	return slices.MaxFunc([]time.Time{t.Last(rec), rec.Stamp}, time.Time.Compare)
}
