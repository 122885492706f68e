package record

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
)

// Health is the state of a revision's children.
type Health int

// The states of a revision's children, from best to worst.
const (
	Intact     Health = iota
	Incomplete        // some are missing
	Altered           // some are not as they were written
)

// Inspect reads the given children and says what state they are in.
func (st *Store) Inspect(ctx context.Context, children []Child) (Health, error) {
	states := make([]Health, len(children))
	err := fair.Each(ctx, children, func(ctx context.Context, i int, child Child) error {
		have, _ := newChild(child.resource)
		ok, err := st.Get(ctx, child.resource, child.Object.GetNamespace(), child.Name, have)
		if !ok {
			have = nil
		}
		states[i] = child.Health(have)
		return err
	})
	worst := Intact
	for _, state := range states {
		worst = max(worst, state)
	}
	return worst, err
}

// Build creates those of the children that are missing. The passive ones come first, and the others together. A proxy
// applies those as soon as it sees them, so it would spend a rebuild, or a throttle period, on half a route.
func (st *Store) Build(ctx context.Context, children []Child) error {
	passive, others := SplitPassive(children)
	if err := st.buildTogether(ctx, passive); err != nil {
		return err
	}
	return st.buildTogether(ctx, others)
}

// AwaitSlices waits until Kubernetes has made an EndpointSlice for each selector of a revision, or ctx ends.
func (st *Store) AwaitSlices(ctx context.Context, r *Record, rev *Revision) {
	start := time.Now()
	for _, b := range rev.Backends {
		for selects := b.SelectsPod() || b.Selector != nil; selects; {
			time.Sleep(min(max(time.Since(start)/4, time.Millisecond), 250*time.Millisecond))
			made, err := st.CachedSlicesOf(ctx, r.Namespace, r.ServiceName(b))
			selects = err == nil && len(made) == 0
		}
	}
}

// SplitPassive tells the children that have no effect by themselves from the others.
func SplitPassive(children []Child) (passive, others []Child) {
	for _, child := range children {
		if child.passive {
			passive = append(passive, child)
		} else {
			others = append(others, child)
		}
	}
	return passive, others
}

func (st *Store) buildTogether(ctx context.Context, children []Child) error {
	return fair.Each(ctx, children, func(ctx context.Context, _ int, child Child) error {
		if err := st.CreateChild(ctx, child.resource, child.Object); !apierrors.IsAlreadyExists(err) {
			return err
		}
		return nil
	})
}

// Prune deletes children, which the collector would be slow to do. It spares
// an object that has lost liveroute's label. Services go first, or Kubernetes would write their Endpoints again.
func (st *Store) Prune(ctx context.Context, namespace string, refs []ChildRef) error {
	var first, then []ChildRef
	for _, ref := range refs {
		if ref.Kind == kube.Endpoints.Kind {
			then = append(then, ref)
		} else {
			first = append(first, ref)
		}
	}
	if err := st.pruneTogether(ctx, namespace, first); err != nil {
		return err
	}
	return st.pruneTogether(ctx, namespace, then)
}

func (st *Store) pruneTogether(ctx context.Context, namespace string, refs []ChildRef) error {
	return fair.Each(ctx, refs, func(ctx context.Context, _ int, ref ChildRef) error {
		res, known := st.childResource(ref.Kind)
		if !known {
			return errors.New("a record names a child of the unknown kind " + ref.Kind)
		}
		meta, err := st.GetMeta(ctx, res, namespace, ref.Name)
		if meta == nil || meta.Labels[kube.ManagedByLabel] != kube.Manager {
			return err
		}
		if err := st.Remove(ctx, res, meta, false); !kube.IsConflict(err) {
			return err
		}
		return nil
	})
}

func (st *Store) childResource(kind string) (kube.Resource, bool) {
	for _, output := range st.Outputs {
		for _, res := range output.Kinds().allChildren() {
			if res.Kind == kind {
				return res, true
			}
		}
	}
	return kube.Resource{}, false
}
