package record

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/kube"
)

// Save stores a record, and returns it as stored. Its error is a conflict if the
// record has changed, come or gone since it was read.
func (st *Store) Save(ctx context.Context, r *Record) (*Record, error) {
	object, err := r.object()
	if err != nil {
		return nil, err
	}
	next := *object
	var saved *Record
	if r.Exists() && r.stored.kind == next.kind {
		saved, err = st.replace(ctx, r, next)
	} else {
		err = kube.Guarded(ctx, func() (err error) {
			saved, err = st.create(ctx, next)
			return err
		}, func(ctx context.Context, why error) {
			if kube.IsConflict(why) {
				_ = st.Erase(ctx, saved) // or else the route counts, and the marker expires
			}
		}, kube.Guard{After: func(ctx context.Context) error { return st.clearOtherKinds(ctx, saved, r) }})
	}
	if err != nil {
		return nil, err
	}
	return saved.For(r.renderer), nil // a marker may not name its class
}

func (st *Store) replace(ctx context.Context, r *Record, next stored) (*Record, error) {
	saved := stored{kind: next.kind, kinds: next.kinds}
	err := st.despiteStatus(ctx, r.stored, func(version string) error {
		next.ResourceVersion = version
		return st.Update(ctx, next.kind, &next, &saved)
	})
	if apierrors.IsNotFound(err) {
		return nil, kube.ErrConflict
	}
	if err != nil {
		return nil, err
	}
	return st.record(&saved)
}

func (st *Store) create(ctx context.Context, next stored) (*Record, error) {
	saved := stored{kind: next.kind, kinds: next.kinds}
	err := st.Create(ctx, next.kind, next.Namespace, &next, &saved)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w; the namespace and the CRD of %s %s must exist", err, next.APIVersion, next.Kind)
	}
	if err != nil {
		return nil, err
	}
	return st.record(&saved)
}

// clearOtherKinds is a conflict if another output has a record for the id of a new one. The API server lets only one
// of two writers create an object, but a marker's class may not be known, and so its kind. If that is what was read, it is erased.
func (st *Store) clearOtherKinds(ctx context.Context, created, read *Record) error {
	for _, kinds := range st.KindsIn(created.Namespace) {
		if kinds == created.stored.kinds {
			continue
		}
		var err error
		if read.Exists() {
			err = st.Erase(ctx, read)
		} else if other, loadErr := st.loadFrom(ctx, kinds, created.Namespace, created.ID); loadErr != nil || (other.Exists() && !other.LeftBehind()) {
			err = cmp.Or(loadErr, kube.ErrConflict)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Erase deletes a record. Its error is a conflict if the record has changed since it was read.
func (st *Store) Erase(ctx context.Context, r *Record) error {
	return st.despiteStatus(ctx, r.stored, func(version string) error {
		return st.Remove(ctx, r.stored.kind, &metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name(), UID: r.stored.UID, ResourceVersion: version}, true)
	})
}

// despiteStatus repeats a write that lost only to a controller's write of the object's status.
func (st *Store) despiteStatus(ctx context.Context, read *stored, write func(version string) error) error {
	for version := read.ResourceVersion; ; {
		err := write(version)
		if !apierrors.IsConflict(err) || read.version == read.ResourceVersion {
			return err
		}
		now, _ := st.GetMeta(ctx, read.kind, read.Namespace, read.Name)
		if now == nil || now.ResourceVersion == version || read.versionOf(now) != read.version {
			return err
		}
		version = now.ResourceVersion
	}
}

// versionOf returns what changes with every part of an object but its status.
func (s *stored) versionOf(meta *metav1.ObjectMeta) string {
	if !s.kinds.HasStatus {
		return meta.ResourceVersion
	}
	text, _ := json.Marshal([]any{meta.UID, meta.Generation, meta.Labels, meta.Annotations, meta.OwnerReferences, meta.Finalizers, meta.DeletionTimestamp})
	return kube.Digest(string(text))
}
