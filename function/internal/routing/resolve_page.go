package routing

import (
	"context"
	"net"

	corev1 "k8s.io/api/core/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/kube"
)

// CheckErrorPage returns the refusal that an error page would meet in a namespace, in the tenant's default class.
func (s *Service) CheckErrorPage(ctx context.Context, req Request, namespace string, page route.ErrorPage) error {
	r, err := route.Route{Namespace: namespace, Target: page.Target, ErrorPage: &page}.Normalize(req.defaults())
	if err != nil {
		return err
	}
	return s.resolver(req, r).adapt(ctx, &kube.Revision{Route: r}, nil)
}

// adapt resolves the error page, and then lets the class's proxy adapt the revision or refuse it.
func (r *resolver) adapt(ctx context.Context, rev *kube.Revision, services []*corev1.Service) error {
	around := proxy.Surroundings{
		Services:         services,
		OthersNamespaces: r.class.OthersNamespaces(r.req.Tenant),
		OthersReach:      func(namespace string) bool { return r.class.OnlyOthersReach(r.req.Tenant, namespace) },
	}
	if page := r.route.ErrorPage; page != nil {
		backend, service, err := r.errorPage(ctx, page.Target)
		if err != nil {
			return err
		}
		rev.ErrorPage, around.ErrorPageService, rev.Passes503 = &backend, service, r.treatment.Passes503
	}
	return r.class.Adapt(rev, around)
}

// errorPage is target for an error page, which may lie in another namespace of a tenant with patterns.
func (r *resolver) errorPage(ctx context.Context, text string) (kube.Backend, *corev1.Service, error) {
	const field = "errorPage.target"
	home, err := r.pageNamespace(ctx, text)
	if err != nil {
		return kube.Backend{}, nil, err
	}
	if home == "" || home == r.route.Namespace {
		return r.target(ctx, field, text)
	}
	there := &resolver{kube: r.kube, req: r.req, class: r.class, route: route.Route{Namespace: home, Protocol: route.HTTP}}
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
func (r *resolver) pageNamespace(ctx context.Context, text string) (string, error) {
	t := r.req.Tenant
	target, _ := route.ParseTarget("", text, route.HTTP)
	name := readClusterName(target.Name)
	_, isObject, _ := route.ParseObjectTarget("", text, route.HTTP)
	if t.Patterns == nil || isObject || name.service == "" || name.namespace != "" {
		return namespaceOf(ctx, r.kube, t, text, route.HTTP)
	}
	if own, err := r.kube.Service(ctx, r.route.Namespace, name.service); own != nil || err != nil {
		return "", err
	}
	return t.Defaults().Namespace, nil
}
