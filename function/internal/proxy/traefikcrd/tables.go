package traefikcrd

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/liveroute/liveroute/internal/routers"
	"github.com/liveroute/liveroute/kube/traefik"
)

// keepReading is how long after it began a reading is remembered.
const keepReading = 30 * time.Second

// tables reads the replicas' whole tables of routers. That is dear, so requests that need one at the same time share it.
type tables struct {
	fleet *traefik.Fleet

	mu     sync.Mutex
	latest map[tableKey]*reading
}

type tableKey struct {
	replica traefik.Replica
	tcp     bool
}

type reading struct {
	began time.Time
	done  chan struct{} // closed once the two below are set
	table routers.Table
	err   error
}

// read returns a table that was read after the call began.
func (t *tables) read(ctx context.Context, r traefik.Replica, tcp bool) (routers.Table, error) {
	return t.readWith(ctx, r, tcp, time.Now(), "")
}

// readWith is read, but also takes a table that was read since an earlier time, if a router there serves a rule.
func (t *tables) readWith(ctx context.Context, r traefik.Replica, tcp bool, since time.Time, rule string) (routers.Table, error) {
	key, called := tableKey{r, tcp}, time.Now()
	for rejected := (*reading)(nil); ; {
		current, mine := t.join(key, rejected)
		if mine {
			current.err = t.fleet.List(ctx, r, section(tcp)+"/routers", "", &current.table)
			close(current.done)
			return current.table, current.err
		}
		select {
		case <-current.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if current.err == nil && (current.began.After(called) || (current.began.After(since) && current.table.Serving(rule) != nil)) {
			return current.table, nil
		}
		rejected = current
	}
}

// justRead returns a replica's HTTP routers if they were read a moment ago, and after a time that is known.
func (t *tables) justRead(r traefik.Replica, after time.Time) routers.Table {
	t.mu.Lock()
	latest := t.latest[tableKey{replica: r}]
	t.mu.Unlock()
	if latest == nil || after.IsZero() || latest.began.Before(after) || time.Since(latest.began) > time.Second {
		return nil
	}
	select {
	case <-latest.done:
		if latest.err == nil {
			return latest.table
		}
	default:
	}
	return nil
}

// tableOf returns some routers that the API gave as a table.
func tableOf(found []traefik.LiveRouter) (table routers.Table) {
	for _, live := range found {
		r := &routers.Router{Name: live.Name, Rule: live.Rule, Status: live.Status, Priority: int64(live.Priority), Using: live.Using}
		if r.RuleSyntax = live.RuleSyntax; live.TLS != nil { //nolint:staticcheck // Deprecated, but still heeded.
			r.TLS = &routers.TLS{Options: live.TLS.Options}
		}
		table = append(table, r)
	}
	return table
}

// join returns the latest reading or, in place of one that will not do, a new one for the caller to make.
func (t *tables) join(key tableKey, rejected *reading) (_ *reading, mine bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if current := t.latest[key]; current != nil && current != rejected {
		return current, false
	}
	maps.DeleteFunc(t.latest, func(_ tableKey, old *reading) bool { return time.Since(old.began) > keepReading })
	t.latest[key] = &reading{began: time.Now(), done: make(chan struct{})}
	return t.latest[key], true
}

func section(tcp bool) string {
	if tcp {
		return "tcp"
	}
	return "http"
}
