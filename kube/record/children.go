package record

import (
	"cmp"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"knative.dev/pkg/ptr"

	"github.com/liveroute/liveroute/kube"
)

// ChildRef names one of a record's children, in the record's namespace.
type ChildRef struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Child is an object that a record owns.
type Child struct {
	ChildRef
	Object metav1.Object

	// The rest is set on a child that a record wants.
	resource kube.Resource
	passive  bool
	record   *Record
}

// custom is a child of one of an output's own kinds. Its spec is a json.RawMessage once it is read back.
type custom[Spec any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec `json:"spec"`
}

// ChildName returns the name of the children that one of the record's backends has.
func (r *Record) ChildName(b Backend) string { return r.Name() + "-" + b.Suffix }

// ServiceName returns the name of the Service that leads to one of the record's backends.
func (r *Record) ServiceName(b Backend) string { return cmp.Or(b.Service, r.ChildName(b)) }

// Children returns the objects that one of the record's revisions needs.
func (r *Record) Children(rev *Revision) (children []Child) {
	owner := metav1.OwnerReference{APIVersion: r.Resource().APIVersion, Kind: r.Resource().Kind, Name: r.Name()}
	if r.stored != nil {
		owner.UID = r.stored.UID
	}
	add := func(res kube.Resource, name string, passive bool, owner metav1.OwnerReference, build func(metav1.TypeMeta, metav1.ObjectMeta) metav1.Object) {
		meta := r.meta(name)
		owner.Controller = ptr.Bool(true)
		meta.OwnerReferences = []metav1.OwnerReference{owner}
		children = append(children, Child{ChildRef{res.Kind, name}, build(res.TypeMeta(), meta), res, passive, r})
	}
	for _, child := range r.renderer.Children(r, rev) {
		if child.Shared {
			continue
		}
		owner := owner
		if child.DiesWith != nil {
			owner = *child.DiesWith.Owner()
		}
		add(child.Kind, child.Name, child.Passive, owner, func(t metav1.TypeMeta, meta metav1.ObjectMeta) metav1.Object {
			return &custom[any]{t, meta, child.Spec}
		})
	}
	for _, b := range rev.AllBackends() {
		name := r.ChildName(b)
		own := ownService{name, []Backend{b}, r.renderer.Kinds().NeedsAppProtocol}
		if rev.SharesService() {
			own.name, own.backends = r.ChildName(rev.Backends[0]), rev.AllBackends()
		}
		if b.SelectsPod() {
			add(kube.Endpoints, name, true, owner, podEndpoints)
		}
		if b.IP != "" && own.name == name {
			add(kube.Endpoints, name, true, owner, own.endpoints)
		}
		if b.IP != "" {
			add(kube.EndpointSlices, name, true, owner, own.slice(b))
		}
		if b.Service == "" && own.name == name {
			add(kube.Services, name, false, owner, own.service)
		}
	}
	return children
}

// allChildren returns those of both revisions, each once.
func (r *Record) allChildren() (all []Child) {
	for _, rev := range r.Revisions() {
		for _, child := range r.Children(rev) {
			if !slices.ContainsFunc(all, func(other Child) bool { return other.ChildRef == child.ChildRef }) {
				all = append(all, child)
			}
		}
	}
	return all
}

// ChildRefs returns the names of all the record's children, retired ones last.
func (r *Record) ChildRefs() (refs []ChildRef) {
	for _, child := range r.allChildren() {
		refs = append(refs, child.ChildRef)
	}
	return append(refs, r.Retired...)
}

// Health compares a wanted child with the one found, which may be nil.
func (c Child) Health(have metav1.Object) Health {
	if have == nil {
		return Incomplete
	}
	if c.record.stored != nil && c.record.stored.fromClass.leftOn(have, c.Object) {
		return Altered
	}
	owner := metav1.GetControllerOfNoCopy(have)
	if have.GetDeletionTimestamp() == nil && owner != nil && owner.UID == c.Object.GetOwnerReferences()[0].UID && covers(have, c.Object) && c.hasEffectOf(have) {
		return Intact
	}
	return Altered
}

func (c Child) hasEffectOf(have metav1.Object) bool {
	if want, is := c.Object.(*custom[any]); is {
		return c.record.renderer.Matches(have.(*custom[json.RawMessage]).Spec, want.Spec)
	}
	return equality.Semantic.DeepEqual(essence(have), essence(c.Object))
}

// essence returns what decides a child's effect, without what the API server fills in.
//
//nolint:staticcheck // See endpoints.
func essence(object metav1.Object) any {
	switch o := object.(type) {
	case *corev1.Service:
		return corev1.ServiceSpec{Type: o.Spec.Type, ExternalName: o.Spec.ExternalName, Selector: o.Spec.Selector, Ports: o.Spec.Ports}
	case *corev1.Endpoints:
		if !keptByKubernetes(o) {
			return o.Subsets
		}
	case *discoveryv1.EndpointSlice:
		return discoveryv1.EndpointSlice{Endpoints: o.Endpoints, Ports: o.Ports}
	case *custom[any]:
		return o.Spec
	}
	return nil
}

// newChild returns an empty object of a child's kind and, if that is one of Kubernetes' own, an empty list of them.
//
//nolint:staticcheck // See endpoints.
func newChild(kind kube.Resource) (metav1.Object, runtime.Object) {
	switch kind {
	case kube.Services:
		return &corev1.Service{}, &corev1.ServiceList{}
	case kube.Endpoints:
		return &corev1.Endpoints{}, &corev1.EndpointsList{}
	case kube.EndpointSlices:
		return &discoveryv1.EndpointSlice{}, &discoveryv1.EndpointSliceList{}
	}
	return &custom[json.RawMessage]{}, nil
}

// keptByKubernetes tells the Endpoints of a Service with a selector from those that are written by hand.
func keptByKubernetes(endpoints metav1.Object) bool {
	return endpoints.GetLabels()[discoveryv1.LabelSkipMirror] == ""
}
