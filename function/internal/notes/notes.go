// Package notes keeps what is known about routes but must stay out of their records, where each write
// makes the proxy rebuild its table. Notes lie in Leases, which no proxy watches: Traefik does watch ConfigMaps.
package notes

import (
	"cmp"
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

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

// Leases hold the notes, in the function's own namespace.
var Leases = kube.Resource{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Plural: "leases"}

const (
	// notesKey is the label that names a Lease's topic, and the annotation that holds its notes.
	notesKey = kube.Prefix + "notes"
	// pages is how many Leases a topic is spread over. Each takes 256 KiB.
	pages = 8
)

// Book is one tenant's notes on one topic, by key.
type Book[T any] struct {
	Kube                     *kube.Client
	Namespace, Tenant, Topic string
}

// Copy is a book as it was last seen in the cluster.
type Copy[T any] struct {
	book  Book[T]
	pages [pages]page[T]
}

type page[T any] struct {
	lease *coordinationv1.Lease // nil until it exists
	notes map[string]T
}

func pageOf(key string) int { return int(crc32.ChecksumIEEE([]byte(key)) % pages) }

func (b Book[T]) name(page int) string { return fmt.Sprintf("lr-%s-%s-%x", b.Topic, b.Tenant, page) }

func (b Book[T]) labels() labels.Set {
	return labels.Set{kube.ManagedByLabel: kube.Manager, record.TenantLabel: b.Tenant, notesKey: b.Topic}
}

func open[T any](lease *coordinationv1.Lease) page[T] {
	p := page[T]{lease: lease}
	_ = json.Unmarshal([]byte(lease.Annotations[notesKey]), &p.notes) // what is damaged is written anew
	return p
}

// Read reads all the notes with one call. With an error, the copy is empty.
func (b Book[T]) Read(ctx context.Context) (*Copy[T], error) {
	c, err := fair.Shared(ctx, b.Kube.Readings, "list "+Leases.Plural, b, func(ctx context.Context) (c Copy[T], _ error) {
		leases, err := kube.List[*coordinationv1.Lease](ctx, b.Kube, Leases, b.Namespace, kube.Query{Labels: b.labels().String()})
		for i := range c.pages {
			if at := slices.IndexFunc(leases, func(l *coordinationv1.Lease) bool { return l.Name == b.name(i) }); at >= 0 {
				c.pages[i] = open[T](leases[at])
			}
		}
		return c, err
	})
	c.book = b
	return &c, err // a write replaces its pages, and changes none
}

// Get returns a note, which is empty if there is none.
func (c *Copy[T]) Get(key string) T { return c.pages[pageOf(key)].notes[key] }

// Len returns the number of notes.
func (c *Copy[T]) Len() (n int) {
	for _, p := range c.pages {
		n += len(p.notes)
	}
	return n
}

// All returns the notes.
func (c *Copy[T]) All() map[string]T {
	all := map[string]T{}
	for _, p := range c.pages {
		maps.Copy(all, p.notes)
	}
	return all
}

// Write stores notes, and removes those that are nil. A note that another writer has changed since the
// copy was read stays as that one left it. Whatever happens, the copy holds only what the cluster has held.
func (c *Copy[T]) Write(ctx context.Context, changes map[string]*T) error {
	var byPage [pages]map[string]*T
	for key, note := range changes {
		i := pageOf(key)
		if byPage[i] == nil {
			byPage[i] = map[string]*T{}
		}
		byPage[i][key] = note
	}
	return fair.Each(ctx, byPage[:], func(ctx context.Context, i int, changes map[string]*T) error {
		return kube.Retry(ctx, func() error {
			if len(changes) == 0 {
				return nil
			}
			err := c.save(ctx, i, changes)
			if kube.IsConflict(err) {
				err = cmp.Or(c.catchUp(ctx, i, changes), err)
			}
			return err
		})
	})
}

func (c *Copy[T]) save(ctx context.Context, i int, changes map[string]*T) error {
	b, notes := c.book, map[string]T{}
	maps.Copy(notes, c.pages[i].notes)
	for key, note := range changes {
		if delete(notes, key); note != nil {
			notes[key] = *note
		}
	}
	text, err := route.Marshal(notes)
	if err != nil {
		return err
	}
	lease := &coordinationv1.Lease{
		TypeMeta:   metav1.TypeMeta{APIVersion: Leases.APIVersion, Kind: Leases.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: b.name(i), Labels: b.labels(), Annotations: map[string]string{notesKey: string(text)}},
	}
	if old := c.pages[i].lease; old == nil {
		err = b.Kube.Create(ctx, Leases, b.Namespace, lease, lease)
	} else {
		lease.UID, lease.ResourceVersion = old.UID, old.ResourceVersion
		err = b.Kube.Update(ctx, Leases, lease, lease)
	}
	if err == nil {
		c.pages[i] = page[T]{lease, notes}
	}
	return err
}

// catchUp reads a page again, and drops the changes to notes that another writer has changed.
func (c *Copy[T]) catchUp(ctx context.Context, i int, changes map[string]*T) error {
	leases, err := kube.List[*coordinationv1.Lease](ctx, c.book.Kube, Leases, c.book.Namespace, kube.Query{Fields: "metadata.name=" + c.book.name(i)})
	if err != nil {
		return err
	}
	var now page[T]
	if len(leases) > 0 {
		now = open[T](leases[0])
	}
	maps.DeleteFunc(changes, func(key string, _ *T) bool { return !reflect.DeepEqual(now.notes[key], c.pages[i].notes[key]) })
	c.pages[i] = now
	return nil
}
