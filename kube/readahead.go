package kube

import (
	"context"
	"sync"
	"sync/atomic"
)

const (
	// singleReads is how often a namespace is asked for one object before it is listed.
	singleReads = 8
	// listedForOne is how many objects in a listing cost the API server about as much as one that is read alone.
	listedForOne = 4
)

// ReadAhead reads the records of many routes, and pods, from one listing of their
// namespace. What it gives was read after it was made, and may have changed since.
type ReadAhead struct {
	ids      map[string]bool
	listings sync.Map // a kind and a namespace to its *listing
}

type listing[T any] struct {
	asked atomic.Int32
	once  sync.Once
	value T
	// whole is false if the listing failed, or would have cost more than it spares.
	whole bool
}

type readAheadKey struct{}

// NewReadAhead returns the ReadAhead for some routes, or nil if they are too few to need one.
func NewReadAhead(ids []string) *ReadAhead {
	if len(ids) <= singleReads {
		return nil
	}
	ahead := &ReadAhead{ids: map[string]bool{}}
	for _, id := range ids {
		ahead.ids[id] = true
	}
	return ahead
}

// In returns a context in which Load, Pod and PodAt use the ReadAhead, which may be nil.
func (r *ReadAhead) In(ctx context.Context) context.Context {
	return context.WithValue(ctx, readAheadKey{}, r)
}

// ahead returns what list makes of a namespace's objects, if a context reads ahead and that is worth it.
func ahead[T any](ctx context.Context, res Resource, namespace string, list func(ids map[string]bool, limit int) (_ T, next string, _ error)) (none T, ok bool) {
	all, _ := ctx.Value(readAheadKey{}).(*ReadAhead)
	if all == nil {
		return none, false
	}
	stored, _ := all.listings.LoadOrStore([2]string{res.Kind, namespace}, new(listing[T]))
	l := stored.(*listing[T])
	if l.asked.Add(1) <= singleReads {
		return none, false
	}
	l.once.Do(func() {
		if value, next, err := list(all.ids, listedForOne*len(all.ids)); err == nil && next == "" {
			l.value, l.whole = value, true
		}
	})
	return l.value, l.whole
}

// recordAhead returns a record that was read ahead, or nil. It gives each only once, since its caller may change it.
func (c *Client) recordAhead(ctx context.Context, empty *Record) *Record {
	records, ok := ahead(ctx, empty.Resource(), empty.Namespace, func(ids map[string]bool, limit int) (*sync.Map, string, error) {
		var records sync.Map
		for id := range ids {
			records.Store(id, &Record{Namespace: empty.Namespace, ID: id})
		}
		next, err := scan(ctx, empty.Resource(), c.listRequest(empty.Resource(), empty.Namespace, Query{}, limit, ""), func(object *stored) {
			if id, _ := RecordID(object.Name); ids[id] {
				r, _ := object.record() // one that cannot be read is read alone, for its error
				records.Store(id, r)
			}
		})
		return &records, next, err
	})
	if !ok {
		return nil
	}
	stored, _ := records.LoadAndDelete(empty.ID)
	r, _ := stored.(*Record)
	return r
}

// podIndex holds a namespace's pods by name, and by each address.
type podIndex struct {
	byName map[string]*PodState
	byIP   map[string][]*PodState
}

func (c *Client) podsAhead(ctx context.Context, namespace string) (podIndex, bool) {
	return ahead(ctx, Pods, namespace, func(_ map[string]bool, limit int) (podIndex, string, error) {
		pods := podIndex{map[string]*PodState{}, map[string][]*PodState{}}
		next, err := scan(ctx, Pods, c.listRequest(Pods, namespace, Query{}, limit, ""), func(pod *PodState) {
			pods.byName[pod.Metadata.Name] = pod
			for _, ip := range pod.Status.PodIPs {
				pods.byIP[ip.IP] = append(pods.byIP[ip.IP], pod)
			}
		})
		return pods, next, err
	})
}
