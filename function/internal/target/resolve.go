// Package target leads from a caller's target to a backend. A target is the namespace's own, unless the operator allowed
// more. Whoever can write Endpoints can point the proxy at any address, and the function lends that right to its callers.
package target

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"knative.dev/pkg/network"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

// Request is who asks for a route, and what it may point at.
type Request struct {
	Tenant *settings.Tenant
	Class  *settings.Class
	Origin route.Origin
	Source string
	// EventTime, if set, is when the caller knew of its target.
	EventTime time.Time
	// AllowMissingService takes the name of a Service that is yet to come.
	AllowMissingService bool
	// AlsoAllowTarget is an address that the route may point at, besides the tenant's.
	AlsoAllowTarget netip.Addr
}

// Resolver resolves the targets of one route.
type Resolver struct {
	store *record.Store
	req   Request
	route route.Route
	// pods holds a foundPod for each backend's *kube.Pod.
	pods sync.Map
}

// NewResolver takes a route in normal form.
func NewResolver(store *record.Store, req Request, r route.Route) *Resolver {
	return &Resolver{store: store, req: req, route: r}
}

// Resolve returns the revision that the route asks for, as its class's proxy has prepared it. It is not yet named.
func (r *Resolver) Resolve(ctx context.Context) (*record.Revision, error) {
	prepare, destinations := r.req.Class.Prepare(ctx, 1), r.route.Backends()
	rev := &record.Revision{
		Route: r.route, Origin: r.req.Origin, Source: r.req.Source,
		Output: r.req.Class.Renderer.Kinds().Name, Backends: make([]record.Backend, len(destinations)),
	}
	services := make([]*corev1.Service, len(destinations))
	err := fair.Each(ctx, destinations, func(ctx context.Context, i int, d route.Destination) (err error) {
		field := "target"
		if r.route.Target == "" {
			field = fmt.Sprintf("destinations[%d].target", i)
		}
		rev.Backends[i], services[i], err = r.destination(ctx, field, d)
		return err
	})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(rev.Backends, func(b record.Backend) bool { return b.Path != rev.Backends[0].Path }) {
		return nil, route.Invalid.Errorf("destinations: a Service called pod or svc makes the rest of such a target its path, and all must have the same")
	}
	if pod := rev.Backends[0].Pod; pod != nil && len(destinations) == 1 {
		rev.Owner = pod.Owner()
	}
	if service := services[0]; service != nil && len(destinations) == 1 && isHubsServer(r.route) {
		rev.Owner = &metav1.OwnerReference{APIVersion: kube.Services.APIVersion, Kind: kube.Services.Kind, Name: service.Name, UID: service.UID}
		if err := r.podBehind(ctx, service, &rev.Backends[0]); err != nil {
			return nil, err
		}
	}
	// A destination without traffic gets no objects, so that it cannot hold the route up.
	rev.Backends = slices.DeleteFunc(rev.Backends, func(b record.Backend) bool { return b.Weight == 0 })
	if r.route.Owner != nil {
		if rev.Owner, err = r.store.Owner(ctx, r.route.Namespace, *r.route.Owner); err != nil {
			return nil, err
		}
	}
	if err := r.complete(ctx, rev, slices.DeleteFunc(services, func(s *corev1.Service) bool { return s == nil })); err != nil {
		return nil, err
	}
	return prepare(*rev)
}

func (r *Resolver) destination(ctx context.Context, field string, d route.Destination) (b record.Backend, service *corev1.Service, err error) {
	if d.Target != "" {
		b, service, err = r.target(ctx, field, d.Target)
	} else {
		b = record.Backend{Selector: d.Selector, Port: d.Port, Scheme: "http"}
	}
	if b.Weight = d.Share(); r.route.Protocol != route.HTTP {
		b.Scheme = ""
	}
	return b, service, err
}

// target returns a target's backend, and its Service if it is one of the namespace.
func (r *Resolver) target(ctx context.Context, field, text string) (b record.Backend, service *corev1.Service, err error) {
	t, err := r.parse(ctx, field, text)
	if err != nil {
		return b, nil, err
	}
	b = record.Backend{Port: t.Port, Scheme: t.Scheme, Path: t.Path}
	name, local := r.localName(t)
	switch {
	case t.IsPod():
		err = r.pod(ctx, field, t, &b)
	case t.IP.IsValid():
		service, err = r.address(ctx, field, t.IP, &b)
	case local && name.service != "" && name.hostname == "":
		b.Service = name.service
		if service, err = r.store.Service(ctx, r.route.Namespace, b.Service); err == nil && service == nil && (!r.req.AllowMissingService || t.PortName != "") {
			err = noService(field, r.route.Namespace, b.Service)
		}
	case t.Kind != "":
		err = noService(field, r.route.Namespace, t.Name)
	case local && (isHubsServer(r.route) || !r.req.Tenant.AllowsName(t.Name)): // through DNS, a route outlives the pod
		err = r.podByName(ctx, field, name, t, &b)
	default:
		b.External, err = r.otherName(field, t.Name)
	}
	if err != nil || service == nil {
		return b, nil, err
	}
	if err := r.checkService(field, service); err != nil {
		return b, nil, err
	}
	return b, service, choosePort(field, service, t.PortName, &b)
}

// parse reads a target as naming an object, unless the namespace has a Service called what stands for the kind.
func (r *Resolver) parse(ctx context.Context, field, text string) (route.ObjectTarget, error) {
	object, ok, objectErr := route.ParseObjectTarget(field, text, r.route.Protocol)
	if ok && r.route.Protocol == route.HTTP {
		namesake, err := r.store.Service(ctx, r.route.Namespace, object.Kind)
		if ok = namesake == nil; err != nil {
			return object, err
		}
	}
	if ok {
		return object, objectErr
	}
	t, err := route.ParseTarget(field, text, r.route.Protocol)
	return route.ObjectTarget{Target: t}, err
}

func noService(field, namespace, name string) error {
	if _, isKind, _ := route.ParseObjectTarget("", name+"/name:1", route.HTTP); isKind {
		return route.Invalid.Errorf("%s: write %s/NAME:PORT, with the port", field, name)
	}
	return route.Invalid.Errorf("%s: namespace %s has no Service %s", field, namespace, name)
}

// localName reads a target's host, and reports whether it is a name in the route's namespace.
func (r *Resolver) localName(t route.ObjectTarget) (clusterName, bool) {
	name := readClusterName(t.Name)
	return name, name.namespace == r.route.Namespace || (name.namespace == "" && name.service != "")
}

// otherName returns the name for the proxy to dial. A Service of another
// namespace is allowed by its full name, however the caller shortened it.
func (r *Resolver) otherName(field, name string) (string, error) {
	domain := network.GetClusterDomainName()
	candidates := []string{name}
	if strings.HasSuffix(name, ".svc") {
		candidates = append(candidates, name+"."+domain)
	} else if strings.Count(name, ".") == 1 {
		candidates = append(candidates, name+".svc."+domain)
	}
	if strings.Contains(name, "_") {
		return "", route.Invalid.Errorf("%s: Kubernetes cannot point a Service at %s, which holds an underscore", field, name)
	}
	if i := slices.IndexFunc(candidates, r.req.Tenant.AllowsName); i >= 0 {
		return candidates[i], nil
	}
	return "", route.Forbidden.Errorf("%s: %s is not a Service of namespace %s; the operator can allow other names with LIVEROUTE_TARGET_DOMAINS", field, name, r.route.Namespace)
}

func (r *Resolver) checkService(field string, service *corev1.Service) error {
	if service.Labels[kube.ManagedByLabel] == kube.Manager {
		return route.Forbidden.Errorf("%s: Service %s belongs to another route; name that route's target", field, service.Name)
	}
	if service.Spec.Type == corev1.ServiceTypeExternalName {
		if name := strings.TrimSuffix(service.Spec.ExternalName, "."); !r.req.Tenant.AllowsName(name) {
			return route.Forbidden.Errorf("%s: Service %s stands for %s; the operator can allow that name with LIVEROUTE_TARGET_DOMAINS", field, service.Name, name)
		}
	}
	return nil
}

// choosePort fills in the Service's TCP port that has a name or, without one, the backend's number.
func choosePort(field string, service *corev1.Service, name string, b *record.Backend) error {
	asked := intstr.Parse(cmp.Or(name, strconv.Itoa(b.Port)))
	port, ok := kube.PortOf(service, asked)
	switch {
	case ok:
		// Asked by number, a proxy may take the first port that has it, whatever its protocol.
		b.Port = int(port.Port)
		if first := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port.Port }); service.Spec.Ports[first].Name != port.Name {
			b.PortName = port.Name
		}
		return nil
	case service.Spec.Type == corev1.ServiceTypeExternalName && name == "":
		return nil
	}
	var ports []string
	for _, p := range service.Spec.Ports {
		ports = append(ports, fmt.Sprintf("%d/%s", p.Port, p.Protocol))
	}
	return route.Invalid.Errorf("%s: Service %s has no TCP port %s; its ports are [%s]", field, service.Name, &asked, strings.Join(ports, ", "))
}
