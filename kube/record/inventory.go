package record

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
)

// Inventory is all the children in a namespace, read with a call for each kind
// and none for each route. It holds them by their route's id.
type Inventory map[string][]Child

// Inventory lists the children in a namespace.
func (st *Store) Inventory(ctx context.Context, namespace string) (Inventory, error) {
	inventory := Inventory{}
	err := st.EachChild(ctx, namespace, func(id string, child Child) { inventory[id] = append(inventory[id], child) })
	return inventory, err
}

// EachChild is Inventory with no more in memory than visit keeps. It visits one child at a time, with its route's id.
func (st *Store) EachChild(ctx context.Context, namespace string, visit func(id string, child Child)) error {
	outputs := map[kube.Resource]*Kinds{}
	for _, output := range st.KindsIn(namespace) {
		for _, kind := range output.allChildren() {
			outputs[kind] = output
		}
	}
	withID := func(child Child) { visit(child.Object.GetLabels()[IDLabel], child) }
	return fair.Gather(ctx, slices.Collect(maps.Keys(outputs)), withID, func(ctx context.Context, _ int, res kube.Resource, found func(Child)) error {
		return st.eachChildOfKind(ctx, outputs[res], res, namespace, func(object metav1.Object) {
			object.SetManagedFields(nil) // half its size, and of no use here
			found(Child{ChildRef: ChildRef{res.Kind, object.GetName()}, Object: object})
		})
	})
}

func (st *Store) eachChildOfKind(ctx context.Context, output *Kinds, res kube.Resource, namespace string, visit func(metav1.Object)) error {
	if _, list := newChild(res); list != nil {
		// Kubernetes copies our labels to the slices that it makes, which are its own affair.
		return st.ScanBuiltIn(ctx, list, res, namespace, kube.Query{Labels: managed + "," + discoveryv1.LabelManagedBy + "!=endpointslice-controller.k8s.io"}, visit)
	}
	return output.unlessMissing(kube.Scan(ctx, st.Client, res, namespace, kube.Query{Labels: managed + ",!" + TenantLabel}, func(object *custom[json.RawMessage]) {
		visit(object)
	}))
}

// Intact reports whether a record and all children of its active revision were there, as its class renders them.
func (inv Inventory) Intact(r *Record) bool {
	have := inv[r.ID]
	return r.UpToDate() && !slices.ContainsFunc(r.Children(r.Active), func(want Child) bool {
		i := slices.IndexFunc(have, func(c Child) bool { return c.ChildRef == want.ChildRef })
		return i < 0 || want.Health(have[i].Object) != Intact
	})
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
		copied := child.Kind == kube.Endpoints.Kind && owner == nil && keptByKubernetes(child.Object)
		uncollected := owner == nil || owner.Kind == kube.Pods.Kind || r.owns(child)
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
	if r.recordMeta(nil).OwnerReferences != nil {
		return len(r.stored.OwnerReferences) == 0
	}
	return !slices.ContainsFunc(inv[r.ID], r.owns)
}
