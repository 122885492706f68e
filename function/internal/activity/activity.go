// Package activity works out when each route was last used. A proxy's counters carry no time, so
// it notes how they stood, and takes the time at which it finds that one has moved.
package activity

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/liveroute/liveroute/function/internal/notes"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// How long a sample may take to read and to write. A listing does not wait longer for it.
func readTime(left time.Duration) time.Duration  { return min(left/2, 3*time.Second) }
func writeTime(left time.Duration) time.Duration { return min(left/2, 2*time.Second) }

// manyRoutes is the number of active routes from which readings for single ones are rationed.
const manyRoutes = 200

// Keeper takes samples.
type Keeper struct {
	Store    *record.Store
	Settings *settings.Settings

	// resting holds the classes in which a single route does without a reading.
	resting fair.Cache[string, bool]
}

// Begin takes a sample of a tenant's classes, while the caller reads the routes.
func (k *Keeper) Begin(ctx context.Context, t *settings.Tenant) *Sample {
	return k.BeginEach(ctx, t)[t]
}

// BeginEach is Begin for several tenants, who share the reading of a class.
func (k *Keeper) BeginEach(ctx context.Context, tenants ...*settings.Tenant) map[*settings.Tenant]*Sample {
	return k.begin(ctx, tenants, func(string) bool { return true })
}

// BeginForFew is Begin for a few routes, in the given classes or else in any. A reading costs the proxy as
// much as for all routes, so those of a large table, or that fail, get no more than a tenth of the time.
func (k *Keeper) BeginForFew(ctx context.Context, t *settings.Tenant, classes ...string) *Sample {
	return k.begin(ctx, []*settings.Tenant{t}, func(class string) bool {
		_, resting := k.resting.Get(class)
		return (classes == nil || slices.Contains(classes, class)) && !resting
	})[t]
}

// Metered returns those of a tenant's classes that keep activity.
func (k *Keeper) Metered(t *settings.Tenant) []string {
	return slices.DeleteFunc(slices.Clone(t.Classes), func(name string) bool { return k.Settings.Classes[name].Meter == nil })
}

func (k *Keeper) begin(ctx context.Context, tenants []*settings.Tenant, due func(class string) bool) map[*settings.Tenant]*Sample {
	samples := map[*settings.Tenant]*Sample{}
	for _, t := range tenants {
		samples[t] = &Sample{began: time.Now(), readings: map[string]reading{}}
		samples[t].taking.Add(1)
	}
	go func() {
		k.take(ctx, samples, due)
		for _, s := range samples {
			s.taking.Done()
		}
	}()
	return samples
}

func (k *Keeper) take(ctx context.Context, samples map[*settings.Tenant]*Sample, due func(class string) bool) {
	ctx, cancel := fair.Within(ctx, readTime)
	defer cancel()
	var mu sync.Mutex
	wanting := map[string][]*Sample{} // by class
	// The notes come first. Counters that are older than they are would look as if they had moved.
	fair.All(ctx, slices.Collect(maps.Keys(samples)), func(ctx context.Context, t *settings.Tenant) {
		s, metered := samples[t], k.Metered(t)
		if len(metered) == 0 {
			return
		}
		stored, err := notes.Book[note]{Kube: k.Store.Client, Namespace: k.Settings.Namespace, Tenant: t.Name, Topic: "activity", Pages: 8}.Read(ctx)
		if s.err = err; err != nil {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		s.notes = stored
		for _, class := range metered {
			if due(class) {
				wanting[class] = append(wanting[class], s)
			}
		}
	})
	fair.All(ctx, slices.Collect(maps.Keys(wanting)), func(ctx context.Context, class string) {
		r := k.read(ctx, class, slices.ContainsFunc(wanting[class], func(s *Sample) bool { return s.notes.Len() >= manyRoutes }))
		mu.Lock()
		defer mu.Unlock()
		for _, s := range wanting[class] {
			s.readings[class], s.err = r, cmp.Or(s.err, r.err)
		}
	})
}

func (k *Keeper) read(ctx context.Context, class string, large bool) reading {
	start := time.Now()
	deadline, _ := ctx.Deadline()
	marksOf, err := fair.Shared(ctx, k.Store.Readings, "read the proxy's metrics", class, func(ctx context.Context) (probe.Reading, error) {
		// It gives up on a replica that hangs while its caller still waits for the others' counters.
		ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)*9/10)
		defer cancel()
		return k.Settings.Classes[class].Meter(ctx)
	})
	if marksOf == nil {
		marksOf = func(*record.Record) []probe.Mark { return nil }
	}
	if k.resting.Delete(class); large || err != nil {
		k.resting.Set(class, true, 9*time.Since(start))
	}
	return reading{marksOf, time.Now(), err}
}
