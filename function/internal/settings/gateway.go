package settings

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/liveroute/liveroute/kube"
)

// Gateway names a Gateway of Gateway API.
type Gateway struct {
	Namespace, Name string
	// Listener, if set, is the only one that routes attach to.
	Listener string
}

func (g Gateway) String() string { return g.Namespace + "/" + g.Name }

func parseGateway(s string) (*Gateway, error) {
	parts := strings.Split(s, "/")
	invalid := func(part string) bool { return len(validation.IsDNS1123Subdomain(part)) > 0 }
	if len(parts) < 2 || len(parts) > 3 || checkName(parts[0]) != nil || slices.ContainsFunc(parts, invalid) {
		return nil, fmt.Errorf("%q is not namespace/name or namespace/name/listener", s)
	}
	return &Gateway{parts[0], parts[1], strings.Join(parts[2:], "")}, nil
}

// traefiksOwn are the settings that a Gateway has no counterpart for, with what to do in their place.
// To ignore one would serve routes with less protection, or other evidence, than the operator has asked for.
var traefiksOwn = []struct{ variable, field, instead string }{
	{"LIVEROUTE_TLS", "tls", "give the Gateway an HTTPS listener, and name that listener"},
	{"LIVEROUTE_TLS_OPTIONS", "tlsOptions", "set the options on the Gateway"},
	{"LIVEROUTE_BACKEND_CA_SECRET", "backendCASecret", "give the backend's Service a BackendTLSPolicy"},
	{"LIVEROUTE_BACKEND_CLIENT_SECRET", "backendClientSecret", "set the certificate on the Gateway"},
	{"", "middlewares", "attach your implementation's policies to the Gateway"},
	{"", "ingressClass", "the Gateway's own class decides who serves the routes"},
	{"", "ports", "plain tcp routes need a class without a Gateway"},
}

// readGateway turns a class into one for Gateway API, if it names a Gateway.
func readGateway(s source, c *Class) (named bool) {
	var service string
	read(s, "LIVEROUTE_GATEWAY", "gateway", &c.Gateway, orNone(parseGateway))
	read(s, "LIVEROUTE_GATEWAY_SERVICE", "gatewayService", &service, parseNamespaced)
	gateway, replicas := s.lookup("LIVEROUTE_GATEWAY", "gateway"), s.lookup("LIVEROUTE_GATEWAY_SERVICE", "gatewayService")
	if named = gateway.set() && !isNone(gateway.text); !named {
		if replicas.set() && !gateway.set() {
			s.fail(fmt.Errorf("%s: needs %s too", replicas.where, gateway.where))
		}
		return false
	}
	if !replicas.set() {
		s.fail(fmt.Errorf("%s: needs %s too, to say where the Gateway's replicas are", gateway.where, replicas.where))
	}
	for _, setting := range traefiksOwn {
		if v := s.lookup(setting.variable, setting.field); v.set() && !isNone(v.text) {
			s.fail(fmt.Errorf("%s: cannot be used with a Gateway; %s", v.where, setting.instead))
		}
	}
	c.ServiceNamespace, c.ServiceName, _ = strings.Cut(service, "/")
	c.Confirm, c.Edge = ConfirmTraffic, kube.Edge{Labels: c.Edge.Labels, Annotations: c.Edge.Annotations}
	return true
}

// Output returns the API that the class's routes are written for.
func (c *Class) Output() kube.Output {
	if c.Gateway != nil {
		return kube.GatewayAPI
	}
	return kube.TraefikCRDs
}

// OutputOf returns a class's output, if the class is configured.
func (all *Settings) OutputOf(class string) (kube.Output, bool) {
	if c := all.Classes[class]; c != nil {
		return c.Output(), true
	}
	return kube.TraefikCRDs, false
}

// OutputsIn returns those of the classes that may have routes in a scope, so that no tenant needs the
// rights for another's output. In a namespace that is no tenant's any more, that is any class.
func (all *Settings) OutputsIn(scope string) []kube.Output {
	var used, every []kube.Output
	for _, c := range all.Classes {
		every = append(every, c.Output())
		if slices.ContainsFunc(c.Tenants, func(t *Tenant) bool {
			return (scope == ByPattern && t.Patterns != nil) || (scope != ByPattern && t.Reaches(scope))
		}) {
			used = append(used, c.Output())
		}
	}
	if used == nil {
		used = every
	}
	slices.Sort(used)
	return slices.Compact(used)
}
