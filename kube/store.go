package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Load returns the record for a route's id. Where there is none, it returns an
// empty one that Save would create.
func (c *Client) Load(ctx context.Context, namespace, id string) (*Record, error) {
	empty := &Record{Namespace: namespace, ID: id}
	if r := c.recordAhead(ctx, empty); r != nil {
		return r, nil
	}
	var object stored
	if ok, err := c.Get(ctx, empty.Resource(), namespace, empty.Name(), &object); !ok {
		return empty, err
	}
	return object.record()
}

// Save stores a record, and returns it as stored. Its error is Lost if the
// record has changed, come or gone since it was read.
func (c *Client) Save(ctx context.Context, r *Record, e Edge) (*Record, error) {
	object, err := r.object(e)
	if err != nil {
		return nil, err
	}
	return c.Put(ctx, r, object)
}

// Put is Save for a record whose object is already rendered.
func (c *Client) Put(ctx context.Context, r *Record, object metav1.Object) (_ *Record, err error) {
	var saved stored
	if r.Exists() {
		err = c.Update(ctx, r.Resource(), object, &saved)
	} else {
		err = c.Create(ctx, r.Resource(), r.Namespace, object, &saved)
	}
	switch {
	case apierrors.IsNotFound(err) && r.Exists():
		return nil, ErrLost
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("%w; the namespace and Traefik's CRDs must exist", err)
	case err != nil:
		return nil, err
	}
	return saved.record()
}

// Erase deletes a record. Its error is Lost if the record has changed since it was read.
func (c *Client) Erase(ctx context.Context, r *Record) error {
	return c.remove(ctx, r.Resource(), r.stored, true)
}

// Health is the state of a revision's children.
type Health int

// The states of a revision's children, from best to worst.
const (
	Intact     Health = iota
	Incomplete        // some are missing
	Altered           // some are not as they were written
)

// Inspect reads the given children and says what state they are in.
func (c *Client) Inspect(ctx context.Context, children []Child) (Health, error) {
	states := make([]Health, len(children))
	err := Each(ctx, children, func(ctx context.Context, i int, child Child) error {
		have, _ := newChild(child.Kind)
		ok, err := c.Get(ctx, childResources[child.Kind], child.Object.GetNamespace(), child.Name, have)
		if !ok {
			have = nil
		}
		states[i] = child.health(have)
		return err
	})
	worst := Intact
	for _, state := range states {
		worst = max(worst, state)
	}
	return worst, err
}

// Build creates those of the children that are missing. Services and Middlewares come last and
// together. Traefik applies either as soon as it sees it, so it would spend a rebuild, or a
// throttle period, on half a route. A router that lacks a Middleware takes no request.
func (c *Client) Build(ctx context.Context, children []Child) error {
	for _, last := range []bool{false, true} {
		err := Each(ctx, children, func(ctx context.Context, _ int, child Child) error {
			if slices.Contains([]string{Services.Kind, Middlewares.Kind, TraefikServices.Kind}, child.Kind) != last {
				return nil
			}
			err := c.createChild(ctx, childResources[child.Kind], child.Object)
			if apierrors.IsAlreadyExists(err) {
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Prune deletes children, which the collector would be slow to do. It spares
// an object that has lost liveroute's label.
func (c *Client) Prune(ctx context.Context, namespace string, refs []ChildRef) error {
	return Each(ctx, refs, func(ctx context.Context, _ int, ref ChildRef) error {
		res, known := childResources[ref.Kind]
		if !known {
			return errors.New("a record names a child of the unknown kind " + ref.Kind)
		}
		meta, err := c.getMeta(ctx, res, namespace, ref.Name)
		if meta == nil || meta.Labels[ManagedByLabel] != Manager {
			return err
		}
		if err := c.remove(ctx, res, meta, false); !Lost(err) {
			return err
		}
		return nil
	})
}
