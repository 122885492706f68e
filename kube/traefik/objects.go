package traefik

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
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// objectRouters reads, at most once, the routers that Traefik would make of other people's objects in all namespaces.
type objectRouters struct{ http, tcp func() (api.Table, error) }

// The kinds that Traefik's other providers read.
var (
	ingresses  = kube.Resource{APIVersion: "networking.k8s.io/v1", Kind: "Ingress", Plural: "ingresses"}
	httpRoutes = kube.Resource{APIVersion: "gateway.networking.k8s.io/v1", Kind: "HTTPRoute", Plural: "httproutes"}
	tlsRoutes  = kube.Resource{APIVersion: "gateway.networking.k8s.io/v1", Kind: "TLSRoute", Plural: "tlsroutes"}
)

func newObjectRouters(ctx context.Context, client *kube.Client, config *Config) objectRouters {
	read := func(kinds ...kube.Resource) func() (api.Table, error) {
		return sync.OnceValues(func() (api.Table, error) {
			tables := make([]api.Table, len(kinds))
			err := fair.Each(ctx, kinds, func(ctx context.Context, i int, kind kube.Resource) (err error) {
				tables[i], err = fair.Shared(ctx, client.Readings, "list "+kind.Plural, config.Name, func(ctx context.Context) (api.Table, error) {
					return listRouters(ctx, client, kind, config)
				})
				return err
			})
			return slices.Concat(tables...), err
		})
	}
	return objectRouters{read(IngressRoutes, ingresses, httpRoutes), read(IngressRouteTCPs, tlsRoutes)}
}

func listRouters(ctx context.Context, client *kube.Client, kind kube.Resource, config *Config) (table api.Table, _ error) {
	q := kube.Query{Labels: kube.ManagedByLabel + "!=" + kube.Manager, Cached: true}
	if kind == IngressRouteTCPs { // an HTTPS route would take a host from liveroute's own too
		q.Labels = ""
	}
	objects, err := kube.ListReadable[routeObject](ctx, client, kind, "", q)
	if apierrors.IsNotFound(err) { // the cluster lacks the kind
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("liveroute %w", probe.ListingNeighbours(err))
	}
	everywhere := slices.Concat(config.EntryPoints, config.PassthroughEntryPoints)
	for _, o := range objects {
		ours := o.Metadata.Labels[kube.ManagedByLabel] == kube.Manager
		if o.isAnothers(kind, config.IngressClass) || (ours && !config.Reaches(o.Metadata.Namespace)) {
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
		Hostnames []string
		Rules     []struct {
			networkingv1.IngressRule
			Matches []struct{ Path struct{ Type, Value string } }
		}
	}
	Status struct{ Parents []routeParent }
}

type routeParent struct{ ControllerName string }

// isAnothers reports whether an object says that it is not for the Traefik that takes liveroute's objects of an ingress class.
// An Ingress never does, since its class may have any name.
func (o *routeObject) isAnothers(kind kube.Resource, ours string) bool {
	if parents := o.Status.Parents; parents != nil {
		return !slices.ContainsFunc(parents, func(p routeParent) bool {
			return strings.HasPrefix(p.ControllerName, "traefik.")
		})
	}
	theirs := cmp.Or(o.Spec.IngressClassName, o.Metadata.Annotations[ingressClassAnnotation], "traefik")
	return (kind == IngressRoutes || kind == IngressRouteTCPs) && theirs != cmp.Or(ours, "traefik")
}

func (o *routeObject) routers(kind kube.Resource) (all api.Table) {
	switch kind {
	case ingresses:
		return o.ingressRouters()
	case httpRoutes, tlsRoutes:
		for _, host := range o.Spec.Hostnames {
			// Only a rule for a whole host ranks low enough to matter.
			r := &api.Router{Rule: hostRule("Host", host), Priority: int64(len(host) + 2)}
			if kind == tlsRoutes {
				r.Rule, r.TLS = hostRule("HostSNI", host), &api.TLS{}
			}
			all = append(all, r)
		}
		return append(all, o.childRouters()...)
	}
	var spec *traefikv1.TLS
	var tls *api.TLS
	if _ = json.Unmarshal(o.Spec.TLS, &spec); spec != nil {
		tls = &api.TLS{Options: optionsName(o.Metadata.Namespace, *cmp.Or(spec.Options, &traefikv1.TLSOptionRef{Name: "default"}))}
	}
	for _, rule := range o.Spec.Routes {
		r := &api.Router{Rule: rule.Match, Priority: rule.Priority, Using: o.Spec.EntryPoints, TLS: tls}
		if len(rule.Services) == 1 {
			r.Service = rule.Services[0].Name
		}
		all = append(all, r)
	}
	return all
}

// childRouters returns an HTTPRoute's rules for paths, which from Traefik 3.8 on have only the rank of their listener.
func (o *routeObject) childRouters() (all api.Table) {
	for _, rule := range o.Spec.Rules {
		for _, match := range rule.Matches {
			path := strings.TrimSuffix(match.Path.Value, "/")
			if path == "" || match.Path.Type == "RegularExpression" {
				continue
			}
			paths := fmt.Sprintf("(Path(%q) || PathPrefix(%q))", path, path+"/")
			for _, host := range o.Spec.Hostnames {
				all = append(all, &api.Router{Rule: hostRule("Host", host) + " && " + paths, Priority: lowestListener, IsChild: true})
			}
			if o.Spec.Hostnames == nil {
				all = append(all, &api.Router{Rule: paths, Priority: lowestListener, IsChild: true})
			}
		}
	}
	return all
}

const lowestListener = int64(len(`Host("*")`))

func (o *routeObject) ingressRouters() (all api.Table) {
	setting := func(name string) string { return o.Metadata.Annotations["traefik.ingress.kubernetes.io/router."+name] }
	priority, _ := strconv.ParseInt(setting("priority"), 10, 64)
	entryPoints := strings.Fields(strings.ReplaceAll(setting("entrypoints"), ",", " "))
	var tls *api.TLS
	if setting("tls") == "true" || setting("tls.options") != "" {
		tls = &api.TLS{Options: setting("tls.options")}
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
			all = append(all, &api.Router{Rule: strings.Join(matchers, " && "), Priority: priority, Using: entryPoints, TLS: tls})
		}
	}
	return all
}

func hostRule(matcher, host string) string { return fmt.Sprintf("%s(%q)", matcher, host) }
