package traefikcrd

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/routers"
	"github.com/liveroute/liveroute/internal/share"
	"github.com/liveroute/liveroute/kube/traefik"
)

// keepReading is how long after it began a reading is remembered.
const keepReading = 30 * time.Second

// tables reads the replicas' whole tables of routers. That is dear, so requests that need one at the same time share it.
type tables struct {
	fleet    *traefik.Fleet
	readings share.Group

	mu     sync.Mutex
	latest map[tableKey]reading
}

type tableKey struct {
	replica traefik.Replica
	tcp     bool
}

type reading struct {
	began time.Time
	table routers.Table
}

// shared is share.Read for a question to a replica.
func shared[T any](ctx context.Context, t *tables, key any, read func(context.Context) (T, error)) (T, error) {
	value, err := share.Read(ctx, &t.readings, key, read)
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = ask.Unreachable(ctx.Err())
	}
	return value, err
}

// read returns a table that was read after the call began.
func (t *tables) read(ctx context.Context, r traefik.Replica, tcp bool) (routers.Table, error) {
	return shared(ctx, t, tableKey{r, tcp}, func(ctx context.Context) (routers.Table, error) {
		next := reading{began: time.Now()}
		if err := t.fleet.List(ctx, r, section(tcp)+"/routers", "", &next.table); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(next.table, func(r *routers.Router) bool { return r == nil || r.Name == "" }) {
			return nil, errors.New("gave a list of routers that is not Traefik's")
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		maps.DeleteFunc(t.latest, func(_ tableKey, old reading) bool { return time.Since(old.began) > keepReading })
		t.latest[tableKey{r, tcp}] = next
		return next.table, nil
	})
}

func (t *tables) last(r traefik.Replica, tcp bool) reading {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.latest[tableKey{r, tcp}]
}

// readSince is read, but also takes a table that was read since an earlier time.
func (t *tables) readSince(ctx context.Context, r traefik.Replica, tcp bool, since time.Time) (routers.Table, error) {
	if last := t.last(r, tcp); last.began.After(since) {
		return last.table, nil
	}
	return t.read(ctx, r, tcp)
}

// readWith is readSince, but takes an earlier table only if a router there serves a rule.
func (t *tables) readWith(ctx context.Context, r traefik.Replica, tcp bool, since time.Time, rule string) (routers.Table, error) {
	if last := t.last(r, tcp); last.began.After(since) && last.table.Serving(rule) != nil {
		return last.table, nil
	}
	return t.read(ctx, r, tcp)
}

// justRead returns a replica's HTTP routers if they were read a moment ago, and after a time that is known.
func (t *tables) justRead(r traefik.Replica, after time.Time) routers.Table {
	if last := t.last(r, false); !after.IsZero() && !last.began.Before(after) && time.Since(last.began) <= time.Second {
		return last.table
	}
	return nil
}

// tableOf returns some routers that the API gave as a table.
func tableOf(found []traefik.LiveRouter) (table routers.Table) {
	for _, live := range found {
		table = append(table, routers.Reported(live.Name, live.RouterInfo))
	}
	return table
}

func section(tcp bool) string {
	if tcp {
		return "tcp"
	}
	return "http"
}
