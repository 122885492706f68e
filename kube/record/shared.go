package record

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
)

// A shared object has no owner and is never deleted, since an add may be about to rely on it.

// sharedLabel is on each, and has the name of its kind.
const sharedLabel = kube.Prefix + "shared"

// shared returns the shared objects that one of the record's revisions needs.
func (r *Record) shared(rev *Revision) (all []Child) {
	for _, child := range r.renderer.Children(r, rev) {
		if child.Shared {
			meta := r.meta(child.Name)
			delete(meta.Labels, IDLabel)
			// No version's sweep takes an object with a tenant's label for a stray.
			meta.Labels[sharedLabel], meta.Labels[TenantLabel] = child.Kind.Kind, ""
			object := &custom[any]{child.Kind.TypeMeta(), meta, child.Spec}
			all = append(all, Child{ChildRef: ChildRef{child.Kind.Kind, child.Name}, Object: object, resource: child.Kind, record: r})
		}
	}
	return all
}

// isMetBy leaves an object of the class's earlier labels as it is, since to replace it would interrupt the routes that still use it.
func (c Child) isMetBy(have *custom[json.RawMessage]) bool {
	return (covers(have, c.Object) || !strings.Contains(c.Name, c.record.renderer.Digest())) && c.hasEffectOf(have)
}

// Provide writes the shared objects that a revision needs, if they are missing or were changed.
func (st *Store) Provide(ctx context.Context, r *Record, rev *Revision) error {
	return fair.Each(ctx, r.shared(rev), func(ctx context.Context, _ int, want Child) error {
		_, err := fair.Shared(ctx, st.Readings, "provide", [3]string{r.Namespace, want.Kind, want.Name}, func(ctx context.Context) (none struct{}, _ error) {
			var have custom[json.RawMessage]
			exists, err := st.Get(ctx, want.resource, r.Namespace, want.Name, &have)
			switch {
			case err != nil || (exists && want.isMetBy(&have)):
				return none, err
			case exists:
				err = st.Remove(ctx, want.resource, &have, false)
			}
			if err == nil {
				err = st.CreateChild(ctx, want.resource, want.Object)
			}
			if kube.IsConflict(err) || apierrors.IsAlreadyExists(err) { // another instance was quicker
				err = nil
			}
			return none, err
		})
		return err
	})
}

// ProvideAll is Provide for the routes of a namespace or, without one, of all. While nothing is amiss, it makes one call for each kind.
func (st *Store) ProvideAll(ctx context.Context, namespace string, records []*Record) error {
	wanted, kinds := map[[3]string]Child{}, map[kube.Resource]bool{}
	for _, r := range records {
		for _, want := range r.shared(r.Active) {
			wanted[[3]string{r.Namespace, want.Kind, want.Name}], kinds[want.resource] = want, true
		}
	}
	for kind := range kinds {
		err := kube.Scan(ctx, st.Client, kind, namespace, kube.Query{Labels: sharedLabel}, func(have *custom[json.RawMessage]) {
			if key := [3]string{have.Namespace, kind.Kind, have.Name}; wanted[key].record != nil && wanted[key].isMetBy(have) {
				delete(wanted, key)
			}
		})
		if err != nil {
			return err
		}
	}
	return fair.Each(ctx, slices.Collect(maps.Values(wanted)), func(ctx context.Context, _ int, want Child) error {
		return st.Provide(ctx, want.record, want.record.Active)
	})
}
