package kube

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/traefik/traefik/v3/pkg/config/dynamic"
	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/traefik"
)

// Edge is what a class adds to the objects of its routes.
type Edge struct {
	EntryPoints            []string
	PassthroughEntryPoints []string
	Ports                  map[int]string // the entry point of each tcp port
	TLS                    *traefikv1.TLS
	Middlewares            []traefikv1.MiddlewareRef
	IngressClass           string
	Labels                 map[string]string
	Annotations            map[string]string
}

// EntryPointsFor returns the entry points on which the class serves a route.
func (e Edge) EntryPointsFor(id route.Identity) []string {
	switch id.Protocol {
	case route.TCP:
		return []string{e.Ports[id.Port]}
	case route.Passthrough:
		return e.PassthroughEntryPoints
	default:
		return e.EntryPoints
	}
}

// EntryPointsOf returns those of the class's entry points that a revision is on.
func (e Edge) EntryPointsOf(rev *Revision) []string {
	all := e.EntryPointsFor(rev.Route.Identity())
	if rev.Only == nil && rev.Harm == "" {
		return all
	}
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !slices.Contains(rev.Only, name) })
}

// placeIn returns the entry points of the record's object, which its revisions share. The newer one decides.
// Without any, the object must have no rules, since Traefik would serve them on every entry point.
func (r *Record) placeIn(e Edge) (entryPoints []string, _ []rule) {
	if r.Active == nil {
		return nil, nil
	}
	if entryPoints = e.EntryPointsOf(cmp.Or(r.Staged, r.Active)); len(entryPoints) == 0 {
		return nil, nil
	}
	return entryPoints, r.rules()
}

// TLSFor returns the class's TLS with that of the entry points filled in.
// Traefik applies an entry point's TLS only to a router that has none at all.
func (e Edge) TLSFor(rev *Revision) *traefikv1.TLS {
	inherited := rev.EntryPointTLS
	if e.TLS == nil || inherited == nil {
		return e.TLS
	}
	tls := *e.TLS
	namesCertificate := tls.SecretName != "" || tls.CertResolver != ""
	if inherited.Everywhere && !namesCertificate && tls.Options == nil {
		return nil
	}
	if tls.Options == nil && len(inherited.Options) > 0 {
		tls.Options = &traefikv1.TLSOptionRef{Name: inherited.Options[0]}
	}
	if !namesCertificate {
		tls.CertResolver = inherited.CertResolver
	}
	return &tls
}

// Object returns the record's IngressRoute or IngressRouteTCP as it is to be stored.
func (r *Record) Object(e Edge) (metav1.Object, error) { return r.ObjectFor(TraefikCRDs, e, r.spec(e)) }

// ObjectFor returns the record as an object of an output, with a spec that its caller has rendered.
func (r *Record) ObjectFor(output Output, e Edge, spec any) (metav1.Object, error) {
	if r.abridged || slices.ContainsFunc(r.Revisions(), func(rev *Revision) bool { return rev.DataDigest != "" }) {
		return nil, errAbridged
	}
	next := *r
	next.Format, next.FromClass = Format, e.keys()
	annotation, err := route.Marshal(&next)
	if err != nil {
		return nil, err
	}
	kind := output.Kind(route.ProtocolOf(r.ID))
	object := &stored{TypeMeta: kind.typeMeta(), ObjectMeta: r.recordMeta(e), kind: kind}
	object.Annotations[RecordAnnotation] = string(annotation)
	if old := r.stored; old != nil && old.kind == kind {
		object.UID, object.ResourceVersion, object.Finalizers = old.UID, old.ResourceVersion, old.Finalizers
		ours := old.ownKeys()
		keepOthers(object.Labels, old.Labels, ours.Labels)
		keepOthers(object.Annotations, old.Annotations, ours.Annotations)
	}
	object.Spec, err = json.Marshal(spec)
	return object, err
}

// Manifests returns the record's object and the children of its active revision, in JSON.
func (r *Record) Manifests(e Edge) ([]json.RawMessage, error) {
	record, err := r.Object(e)
	if err != nil {
		return nil, err
	}
	return Manifests(record, r.Children(r.Active, e))
}

// Manifests returns a record's object and its children, in JSON.
func Manifests(record metav1.Object, children []Child) (manifests []json.RawMessage, err error) {
	objects := []any{record}
	for _, child := range children {
		objects = append(objects, child.Object)
	}
	manifests = make([]json.RawMessage, len(objects))
	for i, object := range objects {
		if manifests[i], err = route.Marshal(object); err != nil {
			return nil, err
		}
	}
	return manifests, nil
}

// StoredSpec reads the stored object's spec into out. It reports whether the rest of the object is what the record and its class call for.
func (r *Record) StoredSpec(e Edge, out any) bool {
	want, have := r.recordMeta(e), r.stored
	// While a change is staged, the collector takes a dead first owner off the list.
	owned := (r.Staged != nil && len(have.OwnerReferences) > 0) || slices.Equal(want.OwnerReferences, have.OwnerReferences)
	return owned && covers(&have.ObjectMeta, &want) && !have.ownKeys().leftOn(&have.ObjectMeta, &want) && json.Unmarshal(have.Spec, out) == nil
}

// Current reports whether the stored IngressRoute or IngressRouteTCP is what the record and its class call for.
func (r *Record) Current(e Edge) bool {
	if r.Resource() == IngressRouteTCPs {
		var spec classedTCPSpec
		return r.StoredSpec(e, &spec) && spec.classField == r.classField(e) && equality.Semantic.DeepEqual(spec.IngressRouteTCPSpec, r.tcpSpec(e))
	}
	var spec classedHTTPSpec
	if !r.StoredSpec(e, &spec) || spec.classField != r.classField(e) {
		return false
	}
	for _, rule := range spec.Routes {
		for i := range rule.Services {
			rule.Services[i].Strategy = "" // some versions of the CRD fill in a default
		}
	}
	return equality.Semantic.DeepEqual(spec.IngressRouteSpec, r.httpSpec(e))
}

// classField is in Traefik's CRDs from 3.7, and replaces the annotation.
type classField struct {
	Name string `json:"ingressClassName,omitempty"`
}

type classedHTTPSpec struct {
	traefikv1.IngressRouteSpec
	classField
}

type classedTCPSpec struct {
	traefikv1.IngressRouteTCPSpec
	classField
}

func (r *Record) classField(e Edge) classField {
	if r.annotatesClass() || len(r.Revisions()) == 0 {
		return classField{}
	}
	return classField{e.IngressClass}
}

func (r *Record) annotatesClass() bool {
	return slices.ContainsFunc(r.Revisions(), func(rev *Revision) bool { return !rev.ClassField })
}

func (r *Record) spec(e Edge) any {
	if route.ProtocolOf(r.ID) != route.HTTP {
		return classedTCPSpec{r.tcpSpec(e), r.classField(e)}
	}
	return classedHTTPSpec{r.httpSpec(e), r.classField(e)}
}

func (r *Record) httpSpec(e Edge) traefikv1.IngressRouteSpec {
	entryPoints, rules := r.placeIn(e)
	spec := traefikv1.IngressRouteSpec{EntryPoints: entryPoints, Routes: []traefikv1.Route{}}
	if rules != nil {
		spec.TLS = e.TLSFor(cmp.Or(r.Staged, r.Active))
	}
	for _, rule := range rules {
		out := traefikv1.Route{Kind: "Rule", Match: rule.match, Priority: rule.priority, Middlewares: r.chain(rule, e)}
		if traefik.HasBraces(rule.revision.Route.Path) {
			out.Syntax = "v3" //nolint:staticcheck // Only this overrides a Traefik 3 that defaults to the v2 syntax.
		}
		out.Services = r.services(rule)
		spec.Routes = append(spec.Routes, out)
	}
	return spec
}

// services returns where an HTTP rule sends its requests.
func (r *Record) services(of rule) (all []traefikv1.Service) {
	if of.purpose == toServe && of.revision.hasSplit() {
		return []traefikv1.Service{{LoadBalancerSpec: traefikv1.LoadBalancerSpec{Kind: TraefikServices.Kind, Name: r.splitName(of.revision)}}}
	}
	for _, b := range of.backends {
		service := r.member(of.revision, b)
		if of.purpose == toShowServers {
			// The cookie names the server that was picked. Traefik 2 would dial h2c without the transport.
			service.Scheme, service.ServersTransport = "http", r.deadEndName(of.revision)
			service.Sticky = &dynamic.Sticky{Cookie: &dynamic.Cookie{Name: of.token}}
		}
		all = append(all, service)
	}
	return all
}

// member is reference for one of a revision's destinations.
func (r *Record) member(rev *Revision, b Backend) traefikv1.Service {
	service := b.reference(r.Name())
	if service.Weight = &b.Weight; rev.Route.Sticky {
		// Traefik shares a Service among weighted routes, so they must agree on its cookie.
		service.Sticky = stickyBy("lr-" + digest(r.Namespace, service.Name, service.Port.String()))
	}
	return service
}

func (r *Record) tcpSpec(e Edge) traefikv1.IngressRouteTCPSpec {
	entryPoints, rules := r.placeIn(e)
	spec := traefikv1.IngressRouteTCPSpec{EntryPoints: entryPoints, Routes: []traefikv1.RouteTCP{}}
	for _, rule := range rules {
		if rule.revision.Route.Protocol == route.Passthrough {
			spec.TLS = &traefikv1.TLSTCP{Passthrough: true}
		}
		out := traefikv1.RouteTCP{Match: rule.match, Priority: rule.priority}
		for _, b := range rule.backends {
			s := b.reference(r.Name())
			out.Services = append(out.Services, traefikv1.ServiceTCP{Name: s.Name, Port: s.Port, Weight: &b.Weight, NativeLB: s.NativeLB})
		}
		spec.Routes = append(spec.Routes, out)
	}
	return spec
}

// reference points Traefik at a backend of the named record. It spells out the
// scheme and nativeLB, whose defaults depend on the port and on Traefik's settings.
func (b Backend) reference(record string) traefikv1.Service {
	spec := traefikv1.LoadBalancerSpec{
		Name:     b.ServiceName(record),
		Port:     b.targetPort(),
		Scheme:   b.Scheme,
		NativeLB: &b.ClusterIP,
	}
	if b.PortName != "" {
		spec.Port = intstr.FromString(b.PortName)
	}
	if b.HasTransport() {
		spec.ServersTransport = b.childName(record)
	}
	return traefikv1.Service{LoadBalancerSpec: spec}
}

func (b Backend) childName(record string) string { return record + "-" + b.Suffix }

// ServiceName returns the name of the Service that leads to a backend of the named record.
func (b Backend) ServiceName(record string) string {
	if b.Service != "" {
		return b.Service
	}
	return b.childName(record)
}
