package kube

import (
	"context"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Inventory is all the children in a namespace, read with a call for each kind
// and none for each route. It holds them by their route's id.
type Inventory map[string][]Child

// Inventory lists the children in a namespace.
func (c *Client) Inventory(ctx context.Context, namespace string) (Inventory, error) {
	inventory := Inventory{}
	err := c.EachChild(ctx, namespace, func(id string, child Child) { inventory[id] = append(inventory[id], child) })
	return inventory, err
}

// EachChild is Inventory with no more in memory than visit keeps. It visits one child at a time, with its route's id.
func (c *Client) EachChild(ctx context.Context, namespace string, visit func(id string, child Child)) error {
	var mu sync.Mutex // guards visit
	var kinds []Resource
	for _, output := range c.outputsIn(namespace) {
		kinds = append(kinds, slices.DeleteFunc(output.childKinds(), func(kind Resource) bool { return slices.Contains(kinds, kind) })...)
	}
	return Each(ctx, kinds, func(ctx context.Context, _ int, res Resource) error {
		return c.eachChildOfKind(ctx, res, namespace, func(object metav1.Object) {
			object.SetManagedFields(nil) // half its size, and of no use here
			mu.Lock()
			defer mu.Unlock()
			visit(object.GetLabels()[IDLabel], Child{ChildRef: ChildRef{res.Kind, object.GetName()}, Object: object})
		})
	})
}

func (c *Client) eachChildOfKind(ctx context.Context, res Resource, namespace string, visit func(metav1.Object)) error {
	if _, list := newChild(res.Kind); !res.custom() {
		return c.scanAs(ctx, list, res, namespace, Query{Labels: managed}, visit)
	}
	err := scanReadable(ctx, c, res, namespace, Query{Labels: managed + ",!" + TenantLabel}, visit, func() metav1.Object {
		object, _ := newChild(res.Kind)
		return object
	})
	return unlessUninstalled(res, err)
}

// Intact reports whether all children of a record's active revision were there, as written.
func (inv Inventory) Intact(r *Record, e Edge) bool { return inv.Holds(r.ID, r.Children(r.Active, e)) }

// Holds reports whether the given children of a route were there, as written.
func (inv Inventory) Holds(id string, children []Child) bool {
	have := inv[id]
	for _, want := range children {
		i := slices.IndexFunc(have, func(c Child) bool { return c.ChildRef == want.ChildRef })
		if i < 0 || want.health(have[i].Object) != Intact {
			return false
		}
	}
	return true
}

// Strays returns the children for a route's id that nothing will ever use or
// collect. The record, which may be nil, must have been read after the inventory.
func (inv Inventory) Strays(id string, r *Record) []ChildRef {
	var named []ChildRef
	if r != nil && r.Active != nil {
		named = r.ChildRefs()
	}
	var strays []ChildRef
	for _, child := range inv[id] {
		owner := metav1.GetControllerOfNoCopy(child.Object)
		// Kubernetes copies our labels to the Endpoints that it makes for a selector, and removes those itself.
		copied := child.Kind == Endpoints.Kind && owner == nil && keptByKubernetes(child.Object)
		uncollected := owner == nil || owner.Kind == Pods.Kind || r.owns(child)
		if !copied && !slices.Contains(named, child.ChildRef) && uncollected {
			strays = append(strays, child.ChildRef)
		}
	}
	return strays
}

func (r *Record) owns(child Child) bool {
	return r != nil && metav1.IsControlledBy(child.Object, r.stored)
}

// Restored reports whether a record has lost its ties to other objects, as in a restore from a backup.
func (inv Inventory) Restored(r *Record) bool {
	if r.recordMeta(Edge{}).OwnerReferences != nil {
		return len(r.stored.OwnerReferences) == 0
	}
	return !slices.ContainsFunc(inv[r.ID], r.owns)
}
