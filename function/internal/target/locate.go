package target

import (
	"cmp"
	"context"
	"net/netip"
	"strings"

	"knative.dev/pkg/network"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
)

// Locate returns the namespace for a route that names none. With patterns that is
// the one of its first target, so that the route can die with it.
func Locate(ctx context.Context, client *kube.Client, t *settings.Tenant, r route.Route) (string, error) {
	var namespace string
	var err error
	if backends := r.Backends(); len(backends) > 0 {
		namespace, err = namespaceOf(ctx, client, t, backends[0].Target, cmp.Or(r.Protocol, route.HTTP))
	}
	return cmp.Or(namespace, t.Defaults().Namespace), err
}

// namespaceOf returns the namespace that a target lies in, if the tenant has patterns and that is one of its own.
func namespaceOf(ctx context.Context, client *kube.Client, t *settings.Tenant, text string, protocol route.Protocol) (string, error) {
	target, refusal := route.ParseTarget("", strings.TrimSpace(text), protocol)
	name := readClusterName(target.Name)
	switch {
	case t.Patterns == nil || refusal != nil: // the resolver says what is wrong
	case target.IP.IsValid():
		return namespaceOfAddress(ctx, client, t, target.IP)
	case name.namespace != "" && t.Reaches(name.namespace) && (name.certain || !t.AllowsName(target.Name)):
		return name.namespace, nil
	}
	return "", nil
}

// namespaceOfAddress tries the cheap ways first.
func namespaceOfAddress(ctx context.Context, client *kube.Client, t *settings.Tenant, ip netip.Addr) (string, error) {
	ofPod := func(q kube.Query) (string, error) {
		hints, err := fair.Shared(ctx, client.Readings, "list pods", q, func(ctx context.Context) ([]*kube.PodState, error) {
			return kube.List[*kube.PodState](ctx, client, kube.Pods, settings.ByPattern, q)
		})
		for _, hint := range hints {
			if !t.Reaches(hint.Namespace) || !hint.Holds(ip.String()) {
				continue
			}
			// The cache may be stale, so it only suggests which pod to read.
			if pod, err := client.Pod(ctx, hint.Namespace, hint.Name); err != nil || (pod.Holds(ip.String()) && !pod.Terminating) {
				return hint.Namespace, err
			}
		}
		return "", err
	}
	for _, cached := range []bool{true, false} {
		if namespace, err := ofPod(kube.Query{Fields: "status.podIP=" + ip.String(), Cached: cached}); namespace != "" || err != nil {
			return namespace, err
		}
	}
	if t.AllowsIP(ip) {
		return "", nil
	}
	if service, err := client.ServiceAt(ctx, settings.ByPattern, ip); err != nil || (service != nil && !t.Reaches(service.Namespace)) {
		return "", err
	} else if service != nil {
		return service.Namespace, nil
	}
	return ofPod(kube.Query{}) // only a full listing finds a dual-stack pod's second address
}

// clusterName is what a host name would mean to the cluster's DNS.
type clusterName struct {
	// namespace is empty for a bare name, which means the asker's.
	namespace string
	// service is set alone for a Service's name, and with hostname for that of a pod behind it.
	service, hostname string
	// ip is set for a name that spells a pod's address.
	ip netip.Addr
	// certain is set if the name cannot be one from outside the cluster.
	certain bool
}

func readClusterName(host string) (name clusterName) {
	labels := strings.Split(strings.TrimSuffix(host, "."+network.GetClusterDomainName()), ".")
	zone := labels[len(labels)-1]
	if name.certain = len(labels) > 2 && (zone == "svc" || zone == "pod"); name.certain {
		labels = labels[:len(labels)-1]
	} else if strings.Join(labels, ".") != host {
		return clusterName{}
	}
	switch {
	case name.certain && zone == "pod" && len(labels) == 2:
		v4, _ := netip.ParseAddr(strings.ReplaceAll(labels[0], "-", "."))
		v6, _ := netip.ParseAddr(strings.ReplaceAll(labels[0], "-", ":"))
		if ip := cmp.Or(v4, v6); ip.IsGlobalUnicast() {
			name.namespace, name.ip = labels[1], ip
		}
	case name.certain && zone == "pod":
	case len(labels) == 1:
		name.service = labels[0]
	case len(labels) == 2:
		name.service, name.namespace = labels[0], labels[1]
	case len(labels) == 3:
		name.hostname, name.service, name.namespace = labels[0], labels[1], labels[2]
	}
	return name
}
