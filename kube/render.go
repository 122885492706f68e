package kube

import (
	"encoding/json"
	"maps"
	"slices"

	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

const ingressClassAnnotation = "kubernetes.io/ingress.class"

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

// meta returns the metadata that all objects of a route share.
func (r *Record) meta(name string, e Edge) metav1.ObjectMeta {
	labels := map[string]string{ManagedByLabel: Manager, IDLabel: r.ID}
	maps.Copy(labels, e.Labels)
	annotations := map[string]string{}
	maps.Copy(annotations, e.Annotations)
	return metav1.ObjectMeta{Namespace: r.Namespace, Name: name, Labels: labels, Annotations: annotations}
}

// recordMeta returns the record's metadata but for the annotation that holds it.
func (r *Record) recordMeta(e Edge) metav1.ObjectMeta {
	meta := r.meta(r.Name(), e)
	meta.Labels[TenantLabel] = r.Tenant
	if r.Active == nil {
		meta.Labels[DeletedLabel] = "true"
		return meta
	}
	meta.Labels[ClaimLabel] = ClaimOf(r.Active.Route.Identity()).hash()
	meta.Labels[SourceLabel] = digest(string(r.Active.Origin), r.Active.Source)
	if e.IngressClass != "" {
		meta.Annotations[ingressClassAnnotation] = e.IngressClass
	}
	// During a change the route lives as long as either revision would.
	for _, rev := range r.Revisions() {
		if rev.Owner == nil {
			meta.OwnerReferences = nil
			break
		}
		if !slices.Contains(meta.OwnerReferences, *rev.Owner) {
			meta.OwnerReferences = append(meta.OwnerReferences, *rev.Owner)
		}
	}
	return meta
}

// object returns the record as it is to be stored. It keeps what others have
// added to the stored object's metadata.
func (r *Record) object(e Edge) (*stored, error) {
	r.Format = Format
	annotation, err := route.Marshal(r)
	if err != nil {
		return nil, err
	}
	object := &stored{TypeMeta: r.Resource().typeMeta(), ObjectMeta: r.recordMeta(e)}
	object.Annotations[RecordAnnotation] = string(annotation)
	if old := r.stored; old != nil {
		object.UID, object.ResourceVersion, object.Finalizers = old.UID, old.ResourceVersion, old.Finalizers
		keep(object.Labels, old.Labels, ClaimLabel, SourceLabel, DeletedLabel)
		keep(object.Annotations, old.Annotations, ingressClassAnnotation)
	}
	object.Spec, err = json.Marshal(r.spec(e))
	return object, err
}

// Manifests returns the record's object and the children of its active revision, in JSON.
func (r *Record) Manifests(e Edge) ([]json.RawMessage, error) {
	record, err := r.object(e)
	if err != nil {
		return nil, err
	}
	objects := []any{record}
	for _, child := range r.Children(r.Active, e) {
		objects = append(objects, child.Object)
	}
	manifests := make([]json.RawMessage, len(objects))
	for i, object := range objects {
		if manifests[i], err = route.Marshal(object); err != nil {
			return nil, err
		}
	}
	return manifests, nil
}

func keep(into, old map[string]string, except ...string) {
	for key, value := range old {
		if _, set := into[key]; !set && !slices.Contains(except, key) {
			into[key] = value
		}
	}
}

// Current reports whether the stored object is what the record and its class call for.
func (r *Record) Current(e Edge) bool {
	want, have := r.recordMeta(e), r.stored
	// While a change is staged, the collector takes a dead first owner off the list.
	owned := r.Staged != nil || slices.Equal(want.OwnerReferences, have.OwnerReferences)
	if !owned || !covers(&have.ObjectMeta, &want) || have.Annotations[ingressClassAnnotation] != want.Annotations[ingressClassAnnotation] {
		return false
	}
	if r.Resource() == IngressRouteTCPs {
		var spec traefikv1.IngressRouteTCPSpec
		return json.Unmarshal(have.Spec, &spec) == nil && equality.Semantic.DeepEqual(spec, r.tcpSpec(e))
	}
	var spec traefikv1.IngressRouteSpec
	if json.Unmarshal(have.Spec, &spec) != nil {
		return false
	}
	for _, rule := range spec.Routes {
		for i := range rule.Services {
			rule.Services[i].Strategy = "" // some versions of the CRD fill in a default
		}
	}
	return equality.Semantic.DeepEqual(spec, r.httpSpec(e))
}

// covers reports whether have bears all of want's labels and annotations.
func covers(have, want metav1.Object) bool {
	within := func(have, want map[string]string) bool {
		for key, value := range want {
			if got, ok := have[key]; !ok || got != value {
				return false
			}
		}
		return true
	}
	return within(have.GetLabels(), want.GetLabels()) && within(have.GetAnnotations(), want.GetAnnotations())
}

func (r *Record) spec(e Edge) any {
	if r.Resource() == IngressRouteTCPs {
		return r.tcpSpec(e)
	}
	return r.httpSpec(e)
}

// Mark returns the mark that the rules of the route's revisions share.
func (r *Record) Mark() traefik.Mark { return traefik.Mark{Tenant: r.Tenant, ID: r.ID} }

func (r *Record) rule(rev *Revision) (match string, priority int) {
	id, mark := rev.Route.Identity(), r.Mark()
	mark.Revision = rev.ID
	if r.Staged.Is(rev) {
		return traefik.StagedRule(id.Protocol, mark), traefik.Priority(id)
	}
	return traefik.Rule(id, rev.Dialect, mark), traefik.Priority(id)
}

func (r *Record) httpSpec(e Edge) traefikv1.IngressRouteSpec {
	spec := traefikv1.IngressRouteSpec{Routes: []traefikv1.Route{}}
	for _, rev := range r.Revisions() {
		spec.EntryPoints, spec.TLS = e.EntryPoints, e.TLS
		rule := traefikv1.Route{Kind: "Rule", Middlewares: slices.Clone(e.Middlewares)}
		rule.Match, rule.Priority = r.rule(rev)
		if traefik.HasBraces(rev.Route.Path) {
			rule.Syntax = "v3" //nolint:staticcheck // Only this overrides a Traefik 3 that defaults to the v2 syntax.
		}
		for _, m := range rev.middlewareSpecs(r.Name()) {
			rule.Middlewares = append(rule.Middlewares, traefikv1.MiddlewareRef{Name: r.middlewareName(rev, m)})
		}
		for _, b := range rev.Backends {
			service := b.reference(r.Name())
			service.Weight = &b.Weight
			rule.Services = append(rule.Services, service)
		}
		spec.Routes = append(spec.Routes, rule)
	}
	return spec
}

func (r *Record) tcpSpec(e Edge) traefikv1.IngressRouteTCPSpec {
	spec := traefikv1.IngressRouteTCPSpec{Routes: []traefikv1.RouteTCP{}}
	for _, rev := range r.Revisions() {
		spec.EntryPoints = e.EntryPointsFor(rev.Route.Identity())
		if rev.Route.Protocol == route.Passthrough {
			spec.TLS = &traefikv1.TLSTCP{Passthrough: true}
		}
		var rule traefikv1.RouteTCP
		rule.Match, rule.Priority = r.rule(rev)
		for _, b := range rev.Backends {
			s := b.reference(r.Name())
			rule.Services = append(rule.Services, traefikv1.ServiceTCP{Name: s.Name, Port: s.Port, Weight: &b.Weight, NativeLB: s.NativeLB})
		}
		spec.Routes = append(spec.Routes, rule)
	}
	return spec
}

// reference points Traefik at a backend of the named record. It spells out the
// scheme and nativeLB, whose defaults depend on the port and on Traefik's settings.
func (b Backend) reference(record string) traefikv1.Service {
	spec := traefikv1.LoadBalancerSpec{
		Name:     b.serviceName(record),
		Port:     b.targetPort(),
		Scheme:   b.Scheme,
		NativeLB: &b.ClusterIP,
	}
	if b.CA != "" {
		spec.ServersTransport = b.childName(record)
	}
	return traefikv1.Service{LoadBalancerSpec: spec}
}

func (b Backend) childName(record string) string { return record + "-" + b.Suffix }

func (b Backend) serviceName(record string) string {
	if b.Service != "" {
		return b.Service
	}
	return b.childName(record)
}
