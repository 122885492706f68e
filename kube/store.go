package kube

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
)

// Load returns the record for a route's id. Where there is none, it returns an
// empty one that Save would create.
func (c *Client) Load(ctx context.Context, namespace, id string) (*Record, error) {
	outputs := c.outputsIn(namespace)
	all := make([]*Record, len(outputs))
	err := Each(ctx, outputs, func(ctx context.Context, i int, output Output) (err error) {
		kind := output.Kind(route.ProtocolOf(id))
		if all[i] = c.recordAhead(ctx, kind, namespace, id); all[i] == nil {
			all[i], err = c.loadAs(ctx, kind, namespace, id)
		}
		return err
	})
	best := &Record{Namespace: namespace, ID: id}
	if err != nil {
		return best, err
	}
	for _, r := range all {
		switch {
		case c.leftBehind(r):
			best.leftBy = r.Class()
		case r.Exists() && !best.Phase().Routed() && (r.Phase().Routed() || !r.Stamp.Before(best.Stamp)):
			best = r
		}
	}
	return best, nil
}

func (c *Client) loadAs(ctx context.Context, kind Resource, namespace, id string) (*Record, error) {
	empty, object := &Record{Namespace: namespace, ID: id}, stored{kind: kind}
	if ok, err := c.Get(ctx, kind, namespace, empty.Name(), &object); !ok {
		return empty, err
	}
	return object.record()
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
			if slices.Contains([]string{Services.Kind, Middlewares.Kind, TraefikServices.Kind, TLSRoutes.Kind}, child.Kind) != last {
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
// an object that has lost liveroute's label. Services go first, or Kubernetes would write their Endpoints again.
func (c *Client) Prune(ctx context.Context, namespace string, refs []ChildRef) error {
	var first, then []ChildRef
	for _, ref := range refs {
		if ref.Kind == Endpoints.Kind {
			then = append(then, ref)
		} else {
			first = append(first, ref)
		}
	}
	if err := c.pruneTogether(ctx, namespace, first); err != nil {
		return err
	}
	return c.pruneTogether(ctx, namespace, then)
}

func (c *Client) pruneTogether(ctx context.Context, namespace string, refs []ChildRef) error {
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
