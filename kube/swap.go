package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
)

// Save stores a record, and returns it as stored. Its error is Lost if the
// record has changed, come or gone since it was read.
func (c *Client) Save(ctx context.Context, r *Record, e Edge) (*Record, error) {
	object, err := r.Object(e)
	if err != nil {
		return nil, err
	}
	return c.Put(ctx, r, object)
}

// Put is Save for a record whose object is already rendered, by Object or ObjectFor.
func (c *Client) Put(ctx context.Context, r *Record, object metav1.Object) (*Record, error) {
	next := *object.(*stored)
	if r.Exists() && r.stored.kind == next.kind {
		return c.replace(ctx, r, next)
	}
	created, err := c.create(ctx, next)
	if err == nil {
		err = c.clearOtherKinds(ctx, created, r)
	}
	if err != nil {
		return nil, err
	}
	return created, nil
}

func (c *Client) replace(ctx context.Context, r *Record, next stored) (*Record, error) {
	saved := stored{kind: next.kind}
	err := c.despiteStatus(ctx, r.stored, func(version string) error {
		next.ResourceVersion = version
		return c.Update(ctx, next.kind, &next, &saved)
	})
	if apierrors.IsNotFound(err) {
		return nil, ErrLost
	}
	if err != nil {
		return nil, err
	}
	return saved.record()
}

func (c *Client) create(ctx context.Context, next stored) (*Record, error) {
	saved := stored{kind: next.kind}
	err := c.Create(ctx, next.kind, next.Namespace, &next, &saved)
	if apierrors.IsNotFound(err) {
		crds := map[Output]string{TraefikCRDs: "Traefik's CRDs", GatewayAPI: "the CRD of " + next.APIVersion + " " + next.Kind}
		return nil, fmt.Errorf("%w; the namespace and %s must exist", err, crds[outputOf(next.kind)])
	}
	if err != nil {
		return nil, err
	}
	return saved.record()
}

// clearOtherKinds is Lost, and takes a new record back, if another output has one for its id. The API server lets only one
// of two writers create an object, but a marker's class may not be known, and so its kind. If that is what was read, it is erased.
func (c *Client) clearOtherKinds(ctx context.Context, created, read *Record) error {
	for _, output := range c.outputsIn(created.Namespace) {
		kind := output.Kind(route.ProtocolOf(created.ID))
		if kind == created.stored.kind {
			continue
		}
		var err error
		if read.Exists() {
			err = c.Erase(ctx, read)
		} else if other, loadErr := c.loadAs(ctx, kind, created.Namespace, created.ID); loadErr != nil || (other.Exists() && !c.leftBehind(other)) {
			err = cmp.Or(loadErr, ErrLost)
		}
		if Lost(err) {
			_ = c.Erase(ctx, created) // or else the route counts, and the marker expires
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Erase deletes a record. Its error is Lost if the record has changed since it was read.
func (c *Client) Erase(ctx context.Context, r *Record) error {
	return c.despiteStatus(ctx, r.stored, func(version string) error {
		return c.remove(ctx, r.stored.kind, &metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name(), UID: r.stored.UID, ResourceVersion: version}, true)
	})
}

// despiteStatus repeats a write that lost only to a controller's write of the object's status.
func (c *Client) despiteStatus(ctx context.Context, read *stored, write func(version string) error) error {
	for version := read.ResourceVersion; ; {
		err := write(version)
		if !apierrors.IsConflict(err) || read.version == read.ResourceVersion {
			return err
		}
		now, _ := c.getMeta(ctx, read.kind, read.Namespace, read.Name)
		if now == nil || now.ResourceVersion == version || versionOf(read.kind, now) != read.version {
			return err
		}
		version = now.ResourceVersion
	}
}

// versionOf returns what changes with every part of an object but its status.
func versionOf(kind Resource, meta *metav1.ObjectMeta) string {
	if outputOf(kind) == TraefikCRDs { // which have none
		return meta.ResourceVersion
	}
	text, _ := json.Marshal([]any{meta.UID, meta.Generation, meta.Labels, meta.Annotations, meta.OwnerReferences, meta.Finalizers, meta.DeletionTimestamp})
	return digest(string(text))
}
