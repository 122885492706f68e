package notes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

const (
	// heldFor is how long a route counts as held after its last refusal. A Hub that still wants it asks again every few minutes.
	heldFor = time.Hour
	// renewAfter spares most of those a write.
	renewAfter = 10 * time.Minute
)

// HeldRoute is a route that is held.
type HeldRoute struct {
	// Key is what the Hub calls it.
	Key string `json:"key"`
	// Hub is set for the Hub's own route.
	Hub     bool      `json:"hub,omitempty"`
	Refusal string    `json:"refusal"`
	At      time.Time `json:"at"`
}

func (r HeldRoute) String() string {
	return fmt.Sprintf("the Hub's route %s is held, and not served: %s", route.Quote(r.Key), r.Refusal)
}

// Held remembers the routes that a Hub was told are added although they were refused, so that its operator can find them.
type Held struct {
	Kube      *kube.Client
	Namespace string
}

func (h Held) read(ctx context.Context, t *settings.Tenant) (*Copy[HeldRoute], error) {
	return Book[HeldRoute]{Kube: h.Kube, Namespace: h.Namespace, Tenant: t.Name, Topic: "held", Pages: 8}.Read(ctx)
}

// List returns a tenant's held routes, by key.
func (h Held) List(ctx context.Context, t *settings.Tenant) ([]HeldRoute, error) {
	if !t.HubHold {
		return nil, nil
	}
	stored, err := h.read(ctx, t)
	all := slices.SortedFunc(maps.Values(maps.Collect(stored.All)), func(a, b HeldRoute) int { return cmp.Compare(a.Key, b.Key) })
	return slices.DeleteFunc(all, func(r HeldRoute) bool { return time.Since(r.At) > heldFor }), err
}

// Note stores each route's refusal or, if it has none, that it is no longer held.
func (h Held) Note(ctx context.Context, t *settings.Tenant, routes ...HeldRoute) error {
	if !t.HubHold || len(routes) == 0 {
		return nil
	}
	stored, err := h.read(ctx, t)
	if err != nil {
		return err
	}
	changes := map[string]HeldRoute{}
	for id, old := range stored.All {
		if time.Since(old.At) > heldFor {
			changes[id] = HeldRoute{}
		}
	}
	for _, r := range routes {
		id := fmt.Sprintf("%.12x", sha256.Sum256([]byte(r.Key))) // a refused key may be of any length
		r.Key, r.At = fmt.Sprintf("%.200s", r.Key), time.Now().UTC()
		switch old := stored.Get(id); {
		case r.Refusal == "" && old.Refusal != "":
			changes[id] = HeldRoute{}
		case r.Refusal != "" && (r.Refusal != old.Refusal || time.Since(old.At) > renewAfter):
			changes[id] = r
		}
	}
	return stored.Write(ctx, changes)
}
