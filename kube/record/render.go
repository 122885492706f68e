package record

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// Renderer is a class's output, with what the class adds to each object.
type Renderer struct {
	Output
	Labels, Annotations map[string]string
}

// With returns the renderer for other settings of its output.
func (r Renderer) With(output Output) *Renderer {
	r.Output = output
	return &r
}

// Digest is part of the names of shared objects. A proxy may select objects by the class's labels, so other labels need other objects.
func (r Renderer) Digest() string { return kube.Digest(fmt.Sprint(r.Labels, r.Annotations))[:6] }

// For returns the record as one that a class renders. One that is read from the cluster has its own class's renderer already.
func (r *Record) For(renderer *Renderer) *Record {
	next := *r
	next.renderer = renderer
	return &next
}

// Resource returns the kind of the record's object.
func (r *Record) Resource() kube.Resource { return r.renderer.Kinds().Of(route.ProtocolOf(r.ID)) }

// object returns the record as it is to be stored.
func (r *Record) object() (*stored, error) {
	if r.dataDropped || slices.ContainsFunc(r.Revisions(), func(rev *Revision) bool { return rev.DataDigest != "" }) {
		return nil, errDataDropped
	}
	next := *r
	next.Format, next.FromClass, next.Unannounced = Format, r.renderer.keys(), false
	annotation, err := route.Marshal(&next)
	if err != nil {
		return nil, err
	}
	spec, own := r.renderer.Spec(r)
	object := &stored{TypeMeta: r.Resource().TypeMeta(), ObjectMeta: r.recordMeta(own), kind: r.Resource(), kinds: r.renderer.Kinds()}
	object.Annotations[Annotation] = string(annotation)
	if old := r.stored; old != nil && old.kind == object.kind {
		object.UID, object.ResourceVersion, object.Finalizers = old.UID, old.ResourceVersion, old.Finalizers
		ours := old.ownKeys(own)
		keepOthers(object.Labels, old.Labels, ours.Labels)
		keepOthers(object.Annotations, old.Annotations, ours.Annotations)
	}
	r.addLookupLabels(object.Labels)
	object.Spec, err = json.Marshal(spec)
	return object, err
}

// Manifests returns the record's object and the children of its revisions, in JSON.
func (r *Record) Manifests() (manifests []json.RawMessage, _ error) {
	own, err := r.object()
	objects := []any{own}
	children := r.allChildren()
	for _, rev := range r.Revisions() {
		children = append(children, r.shared(rev)...)
	}
	for _, child := range children {
		objects = append(objects, child.Object)
	}
	manifests = make([]json.RawMessage, len(objects))
	for i := 0; i < len(objects) && err == nil; i++ {
		manifests[i], err = route.Marshal(objects[i])
	}
	return manifests, err
}

// UpToDate reports whether the stored object is what the record and its class call for.
func (r *Record) UpToDate() bool {
	spec, own := r.renderer.Spec(r)
	want, have := r.recordMeta(own), r.stored
	// While a change is staged, the collector takes a dead first owner off the list.
	owned := (r.Staged != nil && len(have.OwnerReferences) > 0) || slices.Equal(want.OwnerReferences, have.OwnerReferences)
	return owned && covers(&have.ObjectMeta, &want) && !have.ownKeys(own).leftOn(&have.ObjectMeta, &want) && r.renderer.Matches(have.Spec, spec)
}
