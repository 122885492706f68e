package target

import (
	"context"
	"net"

	corev1 "k8s.io/api/core/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/record"
)

// CheckErrorPage returns the refusal that an error page would meet in a namespace, in the tenant's default class.
func CheckErrorPage(ctx context.Context, store *record.Store, req Request, namespace string, page route.ErrorPage) error {
	r, err := route.Route{Namespace: namespace, Target: page.Target, ErrorPage: &page}.Normalize(req.Tenant.Defaults())
	if err != nil {
		return err
	}
	return NewResolver(store, req, r).complete(ctx, &record.Revision{Route: r}, nil)
}

// complete resolves the error page, and then lets the class's output refuse the revision.
func (r *Resolver) complete(ctx context.Context, rev *record.Revision, services []*corev1.Service) error {
	around := record.Surroundings{
		Services:         services,
		OthersNamespaces: r.req.Class.OthersNamespaces(r.req.Tenant),
		OthersReach:      func(namespace string) bool { return r.req.Class.OnlyOthersReach(r.req.Tenant, namespace) },
	}
	if page := r.route.ErrorPage; page != nil {
		backend, service, err := r.errorPage(ctx, page.Target)
		if err != nil {
			return err
		}
		// A Service's own address needs no endpoints, so the route does not depend on those.
		backend.ClusterIP = service != nil && service.Spec.Type != corev1.ServiceTypeExternalName
		// A Hub expects a server's own 503 to reach the client, as with configurable-http-proxy.
		rev.ErrorPage, around.ErrorPageService, rev.Passes503 = &backend, service, FromHub(r.route)
	}
	return r.req.Class.Renderer.Validate(rev, around)
}

// errorPage is target for an error page, which may lie in another namespace of a tenant with patterns.
func (r *Resolver) errorPage(ctx context.Context, text string) (record.Backend, *corev1.Service, error) {
	const field = "errorPage.target"
	home, err := r.pageNamespace(ctx, text)
	if err != nil {
		return record.Backend{}, nil, err
	}
	if home == "" || home == r.route.Namespace {
		return r.target(ctx, field, text)
	}
	there := NewResolver(r.store, r.req, route.Route{Namespace: home, Protocol: route.HTTP})
	b, service, err := there.target(ctx, field, text)
	if err != nil {
		return b, nil, err
	}
	// A proxy follows no reference across namespaces, and a pod's address there could not be watched from here.
	if service == nil || net.ParseIP(service.Spec.ClusterIP) == nil {
		return b, nil, route.Invalid.Errorf("%s: in another namespace than the route's, as in %s, it must be a Service with a cluster IP", field, home)
	}
	b.Service, b.PortName, b.IP, b.ClusterIPOf = "", "", service.Spec.ClusterIP, home+"/"+service.Name
	return b, nil, nil
}

// pageNamespace is namespaceOf, but also looks in the default namespace for a bare name that the route's own lacks.
func (r *Resolver) pageNamespace(ctx context.Context, text string) (string, error) {
	t := r.req.Tenant
	target, _ := route.ParseTarget("", text, route.HTTP)
	name := readClusterName(target.Name)
	_, isObject, _ := route.ParseObjectTarget("", text, route.HTTP)
	if t.Patterns == nil || isObject || name.service == "" || name.namespace != "" {
		return namespaceOf(ctx, r.store.Client, t, text, route.HTTP)
	}
	if own, err := r.store.Service(ctx, r.route.Namespace, name.service); own != nil || err != nil {
		return "", err
	}
	return t.Defaults().Namespace, nil
}
