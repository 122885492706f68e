package kube

import (
	"encoding/json"
	"slices"

	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"knative.dev/pkg/ptr"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/internal/trial"
)

// ChildRef names one of a record's children, in the record's namespace.
type ChildRef struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// childResources holds each kind of child by its name.
var childResources = map[string]Resource{
	Services.Kind:          Services,
	Endpoints.Kind:         Endpoints,
	EndpointSlices.Kind:    EndpointSlices,
	Middlewares.Kind:       Middlewares,
	ServersTransports.Kind: ServersTransports,
	TraefikServices.Kind:   TraefikServices,
	TLSRoutes.Kind:         TLSRoutes,
}

// Child is an object that a record owns.
type Child struct {
	ChildRef
	Object metav1.Object

	record *stored // nil unless this is what a stored record wants
}

// Children returns the objects that one of the record's revisions needs.
func (r *Record) Children(rev *Revision, e Edge) []Child {
	var children []Child
	add := func(res Resource, name string, build func(metav1.TypeMeta, metav1.ObjectMeta) metav1.Object) {
		meta := r.meta(name, e)
		owner := metav1.OwnerReference{APIVersion: r.Resource().APIVersion, Kind: r.Resource().Kind, Name: r.Name(), Controller: ptr.Bool(true)}
		if r.stored != nil {
			owner.UID = r.stored.UID
		}
		meta.OwnerReferences = []metav1.OwnerReference{owner}
		children = append(children, Child{ChildRef{res.Kind, name}, build(res.typeMeta(), meta), r.stored})
	}
	for _, m := range rev.middlewareSpecs(r.Name()) {
		add(Middlewares, r.middlewareName(rev, m), func(t metav1.TypeMeta, meta metav1.ObjectMeta) metav1.Object {
			if m.diesWith != nil {
				meta.OwnerReferences[0] = *m.diesWith.Owner()
				meta.OwnerReferences[0].Controller = ptr.Bool(true)
			}
			return &traefikv1.Middleware{TypeMeta: t, ObjectMeta: meta, Spec: m.spec}
		})
	}
	if rev.Kit == trial.Full && rev.Route.Protocol == route.HTTP {
		add(ServersTransports, r.deadEndName(rev), deadEnd)
	}
	if rev.hasSplit() {
		add(TraefikServices, r.splitName(rev), func(t metav1.TypeMeta, meta metav1.ObjectMeta) metav1.Object {
			return &traefikv1.TraefikService{TypeMeta: t, ObjectMeta: meta, Spec: r.split(rev)}
		})
	}
	for _, b := range rev.allBackends() {
		name, own := b.childName(r.Name()), ownService{b.childName(r.Name()), []Backend{b}, rev.Output}
		if rev.sharesService() {
			own.name, own.backends = rev.Backends[0].childName(r.Name()), rev.allBackends()
		}
		if rev.Output.Kind(rev.Route.Protocol) == TLSRoutes && !trial.IsSentinel(r.ID) {
			add(TLSRoutes, name, withoutSpec)
		}
		if b.HasTransport() {
			add(ServersTransports, name, b.transport)
		}
		if b.SelectsPod() {
			add(Endpoints, name, podEndpoints)
		}
		if b.IP != "" && own.name == name {
			add(Endpoints, name, own.endpoints)
		}
		if b.IP != "" {
			add(EndpointSlices, name, own.slice(b))
		}
		if b.Service == "" && own.name == name {
			add(Services, name, own.service)
		}
	}
	return children
}

// ChildRefs returns the names of all the record's children, retired ones last.
func (r *Record) ChildRefs() []ChildRef {
	var refs []ChildRef
	for _, rev := range r.Revisions() {
		for _, child := range r.Children(rev, Edge{}) {
			if !slices.Contains(refs, child.ChildRef) {
				refs = append(refs, child.ChildRef)
			}
		}
	}
	return append(refs, r.Retired...)
}

func (b Backend) transport(t metav1.TypeMeta, meta metav1.ObjectMeta) metav1.Object {
	spec := traefikv1.ServersTransportSpec{ServerName: b.ServerName}
	switch {
	case b.RootCAs:
		spec.RootCAs = []traefikv1.RootCA{{Secret: &b.CA}}
	case b.CA != "":
		spec.RootCAsSecrets = []string{b.CA} //nolint:staticcheck // Traefik before 3.4 has no other.
	}
	if b.ClientCertificate != "" {
		spec.CertificatesSecrets = []string{b.ClientCertificate}
	}
	return &traefikv1.ServersTransport{TypeMeta: t, ObjectMeta: meta, Spec: spec}
}

// withoutSpec is for a child whose spec the class's renderer fills in.
func withoutSpec(t metav1.TypeMeta, meta metav1.ObjectMeta) metav1.Object {
	return &Custom{TypeMeta: t, ObjectMeta: meta}
}

// Custom is a child of a kind that this package has no type for.
type Custom struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              any `json:"spec"`
}

func (r *Record) deadEndName(rev *Revision) string {
	return r.Name() + "-" + rev.Middlewares + "-dead-end"
}

// deadEnd is a transport whose time to connect is over before it has sent anything.
func deadEnd(t metav1.TypeMeta, meta metav1.ObjectMeta) metav1.Object {
	instant := intstr.FromString("1ns")
	spec := traefikv1.ServersTransportSpec{ForwardingTimeouts: &traefikv1.ForwardingTimeouts{DialTimeout: &instant}}
	return &traefikv1.ServersTransport{TypeMeta: t, ObjectMeta: meta, Spec: spec}
}

// health compares the wanted child with the one found, which may be nil.
func (c Child) health(have metav1.Object) Health {
	if have == nil {
		return Incomplete
	}
	if c.record != nil && c.record.fromClass.leftOn(have, c.Object) {
		return Altered
	}
	owner := metav1.GetControllerOfNoCopy(have)
	if have.GetDeletionTimestamp() == nil && owner != nil && owner.UID == c.Object.GetOwnerReferences()[0].UID &&
		covers(have, c.Object) && equality.Semantic.DeepEqual(essence(have), essence(c.Object)) {
		return Intact
	}
	return Altered
}

// essence returns what decides a child's effect, without what the API server
// fills in or an older CRD drops.
//
//nolint:staticcheck // See endpoints.
func essence(object metav1.Object) any {
	switch o := object.(type) {
	case *corev1.Service:
		return corev1.ServiceSpec{Type: o.Spec.Type, ExternalName: o.Spec.ExternalName, Selector: o.Spec.Selector, Ports: o.Spec.Ports}
	case *corev1.Endpoints:
		if keptByKubernetes(o) {
			return nil
		}
		return o.Subsets
	case *discoveryv1.EndpointSlice:
		return discoveryv1.EndpointSlice{Endpoints: o.Endpoints, Ports: o.Ports}
	case *traefikv1.Middleware:
		spec := o.Spec.DeepCopy()
		if spec.Errors != nil {
			spec.Errors.StatusRewrites, spec.Errors.Service.Strategy = nil, ""
		}
		return spec
	case *Custom:
		var spec any // the same for a struct as for the map that is read back
		text, _ := json.Marshal(o.Spec)
		_ = json.Unmarshal(text, &spec)
		return spec
	case *traefikv1.ServersTransport:
		return o.Spec
	case *traefikv1.TraefikService:
		spec := o.Spec.DeepCopy()
		if spec.Weighted != nil {
			for i := range spec.Weighted.Services {
				spec.Weighted.Services[i].Strategy = ""
			}
		}
		return spec
	default:
		return nil
	}
}

// keptByKubernetes tells the Endpoints of a Service with a selector from those that are written by hand.
func keptByKubernetes(endpoints metav1.Object) bool {
	return endpoints.GetLabels()[discoveryv1.LabelSkipMirror] == ""
}

// newChild returns an empty object of a child's kind, and an empty list of them.
//
//nolint:staticcheck // See endpoints.
func newChild(kind string) (metav1.Object, runtime.Object) {
	switch kind {
	case Services.Kind:
		return &corev1.Service{}, &corev1.ServiceList{}
	case Endpoints.Kind:
		return &corev1.Endpoints{}, &corev1.EndpointsList{}
	case EndpointSlices.Kind:
		return &discoveryv1.EndpointSlice{}, &discoveryv1.EndpointSliceList{}
	case TLSRoutes.Kind:
		return &Custom{}, nil
	case Middlewares.Kind:
		return &traefikv1.Middleware{}, &traefikv1.MiddlewareList{}
	case TraefikServices.Kind:
		return &traefikv1.TraefikService{}, &traefikv1.TraefikServiceList{}
	default:
		return &traefikv1.ServersTransport{}, &traefikv1.ServersTransportList{}
	}
}
