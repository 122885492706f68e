package traefikcrd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/lanes"
	"github.com/liveroute/liveroute/internal/routers"
	"github.com/liveroute/liveroute/kube"
)

// objectRouters reads, at most once, the routers that Traefik would make of other people's objects in all namespaces.
type objectRouters struct{ http, tcp func() (routers.Table, error) }

var ingresses = kube.Resource{APIVersion: "networking.k8s.io/v1", Kind: "Ingress", Plural: "ingresses"}

func newObjectRouters(ctx context.Context, client *kube.Client, class *settings.Class) objectRouters {
	read := func(kinds ...kube.Resource) func() (routers.Table, error) {
		return sync.OnceValues(func() (routers.Table, error) {
			tables := make([]routers.Table, len(kinds))
			err := kube.Each(ctx, kinds, func(ctx context.Context, i int, kind kube.Resource) (err error) {
				tables[i], err = lanes.Shared(ctx, class, "list "+kind.Plural, nil, func(ctx context.Context) (routers.Table, error) {
					return listRouters(ctx, client, kind, class)
				})
				return err
			})
			return slices.Concat(tables...), err
		})
	}
	return objectRouters{read(kube.IngressRoutes, ingresses, kube.HTTPRoutes), read(kube.IngressRouteTCPs, kube.TLSRoutes)}
}

func listRouters(ctx context.Context, client *kube.Client, kind kube.Resource, class *settings.Class) (table routers.Table, _ error) {
	q := kube.Query{Labels: kube.ManagedByLabel + "!=" + kube.Manager, Cached: true}
	if kind == kube.IngressRouteTCPs { // an HTTPS route would take a host from liveroute's own too
		q.Labels = ""
	}
	objects, err := kube.ListReadable(ctx, client, kind, "", q, func() *routeObject { return new(routeObject) })
	if apierrors.IsNotFound(err) { // the cluster lacks the kind
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("liveroute %w", proxy.ListingNeighbours(err))
	}
	everywhere := slices.Concat(class.Edge.EntryPoints, class.Edge.PassthroughEntryPoints)
	for _, o := range objects {
		ours := o.Metadata.Labels[kube.ManagedByLabel] == kube.Manager
		if o.isAnothers(kind, class.Edge.IngressClass) || (ours && !class.Reaches(o.Metadata.Namespace)) {
			continue
		}
		for _, r := range o.routers(kind) {
			if r.Name = o.Metadata.Namespace + "/" + o.Metadata.Name; len(r.Using) == 0 {
				r.Using = everywhere
			}
			table = append(table, r)
		}
	}
	return table, nil
}

// routeObject has what matters of each kind. No two kinds give a field different meanings.
type routeObject struct {
	Metadata struct {
		Namespace, Name     string
		Labels, Annotations map[string]string
	}
	Spec struct {
		EntryPoints      []string
		IngressClassName string
		Routes           []struct {
			Match    string
			Priority int64
			Services []struct{ Name string }
		}
		// TLS is a list in an Ingress.
		TLS       json.RawMessage
		Hostnames []gatewayv1.Hostname
		Rules     []networkingv1.IngressRule
	}
	Status gatewayv1.RouteStatus
}

// isAnothers reports whether an object says that it is not for the Traefik that takes liveroute's objects of an ingress class.
// An Ingress never does, since its class may have any name.
func (o *routeObject) isAnothers(kind kube.Resource, ours string) bool {
	if parents := o.Status.Parents; parents != nil {
		return !slices.ContainsFunc(parents, func(p gatewayv1.RouteParentStatus) bool {
			return strings.HasPrefix(string(p.ControllerName), "traefik.")
		})
	}
	theirs := cmp.Or(o.Spec.IngressClassName, o.Metadata.Annotations["kubernetes.io/ingress.class"], "traefik")
	return (kind == kube.IngressRoutes || kind == kube.IngressRouteTCPs) && theirs != cmp.Or(ours, "traefik")
}

func (o *routeObject) routers(kind kube.Resource) (all routers.Table) {
	switch kind {
	case ingresses:
		return o.ingressRouters()
	case kube.HTTPRoutes, kube.TLSRoutes:
		for _, host := range o.Spec.Hostnames {
			// Only a rule for a whole host ranks low enough to matter.
			r := &routers.Router{Rule: hostRule("Host", string(host)), Priority: int64(len(host) + 2)}
			if kind == kube.TLSRoutes {
				r.Rule, r.TLS = hostRule("HostSNI", string(host)), &routers.TLS{}
			}
			all = append(all, r)
		}
		return all
	}
	var spec *traefikv1.TLS
	var tls *routers.TLS
	if _ = json.Unmarshal(o.Spec.TLS, &spec); spec != nil {
		tls = &routers.TLS{Options: optionsName(o.Metadata.Namespace, *cmp.Or(spec.Options, &traefikv1.TLSOptionRef{Name: "default"}))}
	}
	for _, rule := range o.Spec.Routes {
		r := &routers.Router{Rule: rule.Match, Priority: rule.Priority, Using: o.Spec.EntryPoints, TLS: tls}
		if len(rule.Services) == 1 {
			r.Service = rule.Services[0].Name
		}
		all = append(all, r)
	}
	return all
}

func (o *routeObject) ingressRouters() (all routers.Table) {
	setting := func(name string) string { return o.Metadata.Annotations["traefik.ingress.kubernetes.io/router."+name] }
	priority, _ := strconv.ParseInt(setting("priority"), 10, 64)
	entryPoints := strings.Fields(strings.ReplaceAll(setting("entrypoints"), ",", " "))
	var tls *routers.TLS
	if setting("tls") == "true" || setting("tls.options") != "" {
		tls = &routers.TLS{Options: setting("tls.options")}
	}
	for _, rule := range o.Spec.Rules {
		for _, path := range cmp.Or(rule.HTTP, &networkingv1.HTTPIngressRuleValue{}).Paths {
			var matchers []string
			if rule.Host != "" {
				matchers = append(matchers, hostRule("Host", rule.Host))
			}
			if path.Path != "" {
				matchers = append(matchers, fmt.Sprintf("PathPrefix(%q)", path.Path))
			}
			all = append(all, &routers.Router{Rule: strings.Join(matchers, " && "), Priority: priority, Using: entryPoints, TLS: tls})
		}
	}
	return all
}

func hostRule(matcher, host string) string { return fmt.Sprintf("%s(%q)", matcher, host) }
