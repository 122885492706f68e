// Package notes keeps what is known about routes but must stay out of their records, where each write
// makes the proxy rebuild its table. Notes lie in Leases, which no proxy watches: Traefik does watch ConfigMaps.
package notes

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"reflect"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

// Leases hold the notes, in the function's own namespace.
var Leases = kube.Resource{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Plural: "leases"}

// notesKey is the label that names a Lease's topic, and the annotation that holds its notes.
const notesKey = kube.Prefix + "notes"

// Book is one tenant's notes on one topic, by key.
type Book[T any] struct {
	Kube                     *kube.Client
	Namespace, Tenant, Topic string
	// Pages is how many Leases it is spread over. Each takes 256 KiB.
	Pages int
}

// Copy is a book as it was last seen in the cluster. Whatever happens, it holds only what the cluster has held.
type Copy[T any] struct {
	book  Book[T]
	pages []page[T]
}

type page[T any] struct {
	// uid and version are empty until its Lease exists.
	uid     types.UID
	version string
	notes   map[string]T
}

func (b Book[T]) pageOf(key string) int { return int(crc32.ChecksumIEEE([]byte(key))) % b.Pages }

func (b Book[T]) name(page int) string { return fmt.Sprintf("lr-%s-%s-%x", b.Topic, b.Tenant, page) }

func (b Book[T]) labels() labels.Set {
	return labels.Set{kube.ManagedByLabel: kube.Manager, record.TenantLabel: b.Tenant, notesKey: b.Topic}
}

// Read reads the notes with one call: all of them, or at least those of some keys. With an error, the copy is empty.
func (b Book[T]) Read(ctx context.Context, keys ...string) (*Copy[T], error) {
	q := kube.Query{Labels: b.labels().String()}
	if len(keys) == 1 {
		q = kube.Query{Fields: "metadata.name=" + b.name(b.pageOf(keys[0]))}
	}
	byName, err := fair.Shared(ctx, b.Kube.Readings, "list "+Leases.Plural, [2]any{b, q}, func(ctx context.Context) (map[string]page[T], error) {
		byName := map[string]page[T]{}
		return byName, kube.Scan(ctx, b.Kube, Leases, b.Namespace, q, func(lease *coordinationv1.Lease) {
			p := page[T]{uid: lease.UID, version: lease.ResourceVersion}
			_ = json.Unmarshal([]byte(lease.Annotations[notesKey]), &p.notes) // what is damaged is written anew
			byName[lease.Name] = p
		})
	})
	c := &Copy[T]{b, make([]page[T], b.Pages)}
	for i := 0; i < b.Pages && err == nil; i++ {
		c.pages[i] = byName[b.name(i)] // a write replaces its pages, and changes none
	}
	return c, err
}

// Get returns a note, which is empty if there is none.
func (c *Copy[T]) Get(key string) T { return c.pages[c.book.pageOf(key)].notes[key] }

// Len returns the number of notes.
func (c *Copy[T]) Len() (n int) {
	for _, p := range c.pages {
		n += len(p.notes)
	}
	return n
}

// All visits the notes.
func (c *Copy[T]) All(yield func(string, T) bool) {
	for _, p := range c.pages {
		for key, note := range p.notes {
			if !yield(key, note) {
				return
			}
		}
	}
}

// Write stores notes, and removes those that are empty. One that another writer has changed since the copy was read stays as that one left it.
func (c *Copy[T]) Write(ctx context.Context, changes map[string]T) error {
	read := Copy[T]{c.book, slices.Clone(c.pages)}
	return c.Update(ctx, slices.Collect(maps.Keys(changes)), func(key string, now T) T {
		if !reflect.DeepEqual(now, read.Get(key)) {
			return now
		}
		return changes[key]
	})
}

// Update replaces each of some notes, as it is in the cluster, with what change makes of it. An empty one is removed.
// change is called for several keys at once, and again if another writer came first.
func (c *Copy[T]) Update(ctx context.Context, keys []string, change func(key string, now T) T) error {
	byPage := map[int][]string{}
	for _, key := range keys {
		byPage[c.book.pageOf(key)] = append(byPage[c.book.pageOf(key)], key)
	}
	return fair.Each(ctx, slices.Collect(maps.Keys(byPage)), func(ctx context.Context, _, i int) error {
		first := true // which tries the copy, and so spares a reading
		return kube.Retry(ctx, func() error {
			if first {
				first = false
				if saved, err := c.save(ctx, i, byPage[i], change); saved || (err != nil && !kube.IsConflict(err)) {
					return err
				}
			}
			now, err := c.book.Read(ctx, byPage[i][0])
			if err == nil {
				c.pages[i] = now.pages[i]
				_, err = c.save(ctx, i, byPage[i], change)
			}
			return err
		})
	})
}

// save writes a page by compare-and-swap, unless nothing on it changes.
func (c *Copy[T]) save(ctx context.Context, i int, keys []string, change func(string, T) T) (saved bool, _ error) {
	b, old, notes, changed := c.book, c.pages[i], map[string]T{}, false
	maps.Copy(notes, old.notes)
	for _, key := range keys {
		note := change(key, old.notes[key])
		changed = changed || !reflect.DeepEqual(note, old.notes[key])
		if notes[key] = note; reflect.ValueOf(note).IsZero() {
			delete(notes, key)
		}
	}
	if !changed {
		return false, nil
	}
	text, err := route.Marshal(notes)
	if err != nil {
		return false, err
	}
	lease := &coordinationv1.Lease{TypeMeta: Leases.TypeMeta(), ObjectMeta: metav1.ObjectMeta{
		Namespace: b.Namespace, Name: b.name(i), UID: old.uid, ResourceVersion: old.version, Labels: b.labels(), Annotations: map[string]string{notesKey: string(text)},
	}}
	if old.uid == "" {
		err = b.Kube.Create(ctx, Leases, b.Namespace, lease, lease)
	} else {
		err = b.Kube.Update(ctx, Leases, lease, lease)
	}
	if err == nil {
		c.pages[i] = page[T]{lease.UID, lease.ResourceVersion, notes}
	}
	return err == nil, err
}
