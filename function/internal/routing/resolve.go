package routing

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"knative.dev/pkg/network"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/classes"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/kube"
)

// resolver applies the target rule to one route: a target is the namespace's
// own, unless the operator allowed more. Whoever can write Endpoints can point
// the proxy at any address, and the function lends that right to its callers.
type resolver struct {
	kube  *kube.Client
	req   Request
	class *classes.Class
	route route.Route
}

// resolve returns the revision that a route in normal form asks for, not yet named.
func (s *Service) resolve(ctx context.Context, req Request, r route.Route) (*kube.Revision, error) {
	res := resolver{s.Kube, req, s.Classes.Get(r.Class), r}
	destinations := r.Backends()
	rev := &kube.Revision{Route: r, Origin: req.Origin, Source: req.Source, Backends: make([]kube.Backend, len(destinations))}
	err := kube.Each(ctx, destinations, func(ctx context.Context, i int, d route.Destination) (err error) {
		field := "target"
		if r.Target == "" {
			field = fmt.Sprintf("destinations[%d].target", i)
		}
		rev.Backends[i], err = res.destination(ctx, field, d)
		return err
	})
	if err != nil {
		return nil, err
	}
	if pod := rev.Backends[0].Pod; pod != nil && len(destinations) == 1 {
		rev.Owner = pod.Owner()
	}
	// A destination without traffic gets no objects, so that it cannot hold the route up.
	rev.Backends = slices.DeleteFunc(rev.Backends, func(b kube.Backend) bool { return b.Weight == 0 })
	if r.Owner != nil {
		if rev.Owner, err = s.Kube.Owner(ctx, r.Namespace, *r.Owner); err != nil {
			return nil, err
		}
	}
	if err := res.adapt(ctx, rev); err != nil {
		return nil, err
	}
	return rev, res.class.Fit(ctx, rev)[0]
}

// CheckErrorPage returns the refusal that an error page would meet in the tenant's default namespace and class.
func (s *Service) CheckErrorPage(ctx context.Context, req Request, page route.ErrorPage) error {
	r, err := route.Route{Target: page.Target, ErrorPage: &page}.Normalize(req.defaults())
	if err != nil {
		return err
	}
	return resolver{s.Kube, req, s.Classes.Get(r.Class), r}.adapt(ctx, &kube.Revision{Route: r})
}

// adapt resolves the error page, and then lets the class's proxy adapt the revision or refuse it.
func (r resolver) adapt(ctx context.Context, rev *kube.Revision) error {
	around := proxy.Surroundings{OthersNamespaces: r.class.OthersNamespaces(r.req.Tenant)}
	if page := r.route.ErrorPage; page != nil {
		backend, service, err := r.target(ctx, "errorPage.target", page.Target)
		if err != nil {
			return err
		}
		rev.ErrorPage, around.ErrorPageService = &backend, service
	}
	return r.class.Adapt(rev, around)
}

func (r resolver) destination(ctx context.Context, field string, d route.Destination) (b kube.Backend, err error) {
	if d.Target != "" {
		b, _, err = r.target(ctx, field, d.Target)
	} else {
		b = kube.Backend{Selector: d.Selector, Port: d.Port, Scheme: "http"}
	}
	if b.Weight = d.Share(); r.route.Protocol != route.HTTP {
		b.Scheme, b.CA, b.ServerName = "", "", ""
	}
	return b, err
}

// target returns a target's backend, and its Service if it is one of the namespace.
func (r resolver) target(ctx context.Context, field, text string) (b kube.Backend, service *corev1.Service, err error) {
	t, err := route.ParseTarget(field, text, r.route.Protocol)
	if err != nil {
		return b, nil, err
	}
	b = kube.Backend{Port: t.Port, Scheme: t.Scheme, Path: t.Path}
	if t.Scheme == "https" && r.class.BackendCA != "" {
		b.CA, b.ServerName = r.class.BackendCA, t.Name
	}
	switch name, local := r.localName(t.Name); {
	case t.IP.IsValid():
		service, err = r.address(ctx, field, t.IP, &b)
	case local:
		b.Service = name
		if service, err = r.kube.Service(ctx, r.route.Namespace, name); err == nil && service == nil && !r.req.AllowPending {
			err = route.Invalid.Errorf("%s: namespace %s has no Service %s", field, r.route.Namespace, name)
		}
	default:
		b.External, err = r.otherName(field, t.Name)
	}
	if err != nil || service == nil {
		return b, nil, err
	}
	return b, service, r.checkService(field, service, t.Port)
}

// address fills in the backend for an IP, and returns the Service whose cluster IP it is, if any.
func (r resolver) address(ctx context.Context, field string, ip netip.Addr, b *kube.Backend) (*corev1.Service, error) {
	pod, err := r.kube.PodAt(ctx, r.route.Namespace, ip.String())
	switch {
	case err != nil:
		return nil, err
	case pod != nil && pod.Terminating():
		return nil, route.Invalid.Errorf("%s: pod %s holds %s, but is terminating", field, pod.Metadata.Name, ip)
	case pod != nil:
		ref := pod.Ref()
		b.IP, b.Pod = ip.String(), &ref
		return nil, nil
	case r.req.Tenant.AllowsIP(ip) || ip == r.req.AlsoAllowTarget:
		b.IP = ip.String()
		return nil, nil
	}
	service, err := r.kube.ServiceAt(ctx, r.route.Namespace, ip)
	if err != nil {
		return nil, err
	}
	if service == nil {
		return nil, route.Forbidden.Errorf("%s: no running pod or Service of namespace %s holds %s; the operator can allow other addresses with LIVEROUTE_TARGET_CIDRS", field, r.route.Namespace, ip)
	}
	b.Service = service.Name
	return service, nil
}

// localName returns the Service of the route's namespace that a host name stands for.
func (r resolver) localName(host string) (string, bool) {
	name, rest, _ := strings.Cut(host, ".")
	namespace := r.route.Namespace
	return name, slices.Contains([]string{"", namespace, namespace + ".svc", namespace + ".svc." + network.GetClusterDomainName()}, rest)
}

// otherName returns the name for the proxy to dial. A Service of another
// namespace is allowed by its full name, however the caller shortened it.
func (r resolver) otherName(field, name string) (string, error) {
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

func (r resolver) checkService(field string, service *corev1.Service, port int) error {
	if service.Labels[kube.ManagedByLabel] == kube.Manager {
		return route.Forbidden.Errorf("%s: Service %s belongs to another route; name that route's target", field, service.Name)
	}
	if service.Spec.Type == corev1.ServiceTypeExternalName {
		if name := strings.TrimSuffix(service.Spec.ExternalName, "."); !r.req.Tenant.AllowsName(name) {
			return route.Forbidden.Errorf("%s: Service %s stands for %s; the operator can allow that name with LIVEROUTE_TARGET_DOMAINS", field, service.Name, name)
		}
		return nil
	}
	if _, ok := kube.PortOf(service, intstr.Parse(strconv.Itoa(port))); ok {
		return nil
	}
	var ports []string
	for _, p := range service.Spec.Ports {
		ports = append(ports, fmt.Sprintf("%d/%s", p.Port, p.Protocol))
	}
	return route.Invalid.Errorf("%s: Service %s has no TCP port %d; its ports are [%s]", field, service.Name, port, strings.Join(ports, ", "))
}
