package record

import (
	"context"
	"sync"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
)

// Store reads and writes records and their children.
type Store struct {
	*kube.Client
	// Renderers holds that of each class, by its name. Records can outlast their class.
	Renderers map[string]*Renderer
	// Outputs has one of each sort that there is, without any class's settings.
	Outputs []Output
	// KindsIn returns those in use in a namespace or, without one, wherever a pattern reaches.
	KindsIn func(namespace string) []*Kinds

	// wanted are the ids of the records that it reads ahead.
	wanted map[string]bool
}

// ReadingAhead returns a store that reads some records, and what they lead to, from a few listings if they are many.
// What that gives was read after this call, and may have changed since.
func (st *Store) ReadingAhead(records []*Record) *Store {
	next, namespaces := *st, map[string]bool{}
	next.wanted = map[string]bool{}
	for _, r := range records {
		next.wanted[r.ID], namespaces[r.Namespace] = true, true
	}
	next.Client = st.Client.ReadingAhead(len(records), len(namespaces))
	return &next
}

// Load returns the record for a route's id. Where there is none, it returns an empty one that Save would create.
func (st *Store) Load(ctx context.Context, namespace, id string) (*Record, error) {
	allKinds := st.KindsIn(namespace)
	all := make([]*Record, len(allKinds))
	err := fair.Each(ctx, allKinds, func(ctx context.Context, i int, kinds *Kinds) (err error) {
		if all[i] = st.loadAhead(ctx, kinds, namespace, id); all[i] == nil {
			all[i], err = st.loadFrom(ctx, kinds, namespace, id)
		}
		return err
	})
	best := &Record{Namespace: namespace, ID: id}
	if err != nil {
		return best, err
	}
	for _, r := range all {
		switch {
		case r.LeftBehind():
			best.leftBy = r.Class()
		case r.Exists() && !best.Phase().Routed() && (r.Phase().Routed() || !r.Stamp.Before(best.Stamp)):
			best = r
		}
	}
	return best, nil
}

// LeftBehind reports whether a record's class has since been given another output. Such a record counts
// as absent, so that the route can be added anew while the old object still serves.
func (r *Record) LeftBehind() bool { return r.Exists() && r.renderer.Kinds() != r.stored.kinds }

func (st *Store) loadFrom(ctx context.Context, kinds *Kinds, namespace, id string) (*Record, error) {
	empty, object := &Record{Namespace: namespace, ID: id}, &stored{kind: kinds.Of(route.ProtocolOf(id)), kinds: kinds}
	if ok, err := st.Get(ctx, object.kind, namespace, empty.Name(), object); !ok {
		return empty, err
	}
	return st.record(object)
}

// largestAhead bounds the memory of a listing. A larger record is read alone, when its turn comes.
const largestAhead = 4 << 10

// loadAhead returns a record that was read ahead, or nil. It gives each only once, since its caller may change it.
func (st *Store) loadAhead(ctx context.Context, kinds *Kinds, namespace, id string) *Record {
	kind := kinds.Of(route.ProtocolOf(id))
	records, ok := kube.Ahead(st.Client, [2]string{kind.Kind, namespace}, func(limit int) (*sync.Map, bool) {
		var records sync.Map
		for id := range st.wanted {
			records.Store(id, &Record{Namespace: namespace, ID: id})
		}
		next, err := kube.ScanPage(ctx, st.Client, kind, namespace, kube.Query{Limit: limit}, func(object *stored) {
			id, _ := IDOf(object.Name)
			if _, wanted := records.LoadAndDelete(id); !wanted || len(object.Annotations[Annotation]) > largestAhead {
				return
			}
			object.kind, object.kinds = kind, kinds
			if r, err := st.record(object); err == nil { // or else it is read alone, for its error
				records.Store(id, r)
			}
		})
		return &records, err == nil && next == ""
	})
	if !ok {
		return nil
	}
	stored, _ := records.LoadAndDelete(id)
	r, _ := stored.(*Record)
	return r
}
