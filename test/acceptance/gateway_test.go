package acceptance

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

var (
	gatewayName    = flag.String("gateway", "", "the Gateway to test, as namespace/name[/listener]")
	gatewayService = flag.String("gateway-service", "", "the Service of its pods, as namespace/name, unless a label names the Gateway")
)

// gateway is a site on a Gateway, with a place there that no one else uses.
type gateway struct {
	*site
	hostname     string   // the listener's
	host, prefix string   // the place
	front        *url.URL // where status.url leads
	replicas     []string // as scheme://ip:port
	blue, green  *pod
}

func newGateway(t *testing.T) *gateway {
	g, name := new(gateway), *gatewayName
	switch {
	case name != "":
		g.site = newEmptySite(t, nil)
	case onOwnNode:
		g.site = newEmptySite(t, (*site).addGatewayCRDs)
		g.installTraefik("providers.kubernetesGateway.enabled=true,providers.kubernetesCRD.enabled=false,extraObjects=null,deployment.readinessPath=/ping,deployment.lifecycle=null")
		g.awaitTraefik()
		name = g.edge + "/traefik"
	default:
		t.Skip("this needs a Gateway; run make conformance GATEWAY=... REGISTRY=...")
	}
	parts := append(strings.Split(name, "/"), "")
	if len(parts) != 3 && len(parts) != 4 {
		t.Fatalf("GATEWAY is %q, and not namespace/name or namespace/name/listener", name)
	}
	g.joinListener(parts[0], parts[1], parts[2])
	behind := g.findService(parts[0], parts[1])
	settings := fmt.Sprintf("gateway: %q", name)
	if *gatewayService != "" {
		settings += fmt.Sprintf(", gatewayService: %q", *gatewayService)
	}
	g.hub, g.blue, g.green = g.startPod("hub"), g.startPod("blue"), g.startPod("green")
	g.hub.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	g.apply(g.users, serviceManifest, "blue", "")
	g.install("settings: {" + settings + "}")
	g.front = must(url.Parse(must(g.api.PreviewAdd(g.ctx, g.in(t).route("/", g.blue)))(t).Route.Status.URL))(t)
	g.findReplicas(behind)
	t.Logf("asking the Gateway %s at %v", name, g.replicas)
	return g
}

// in returns the gateway for a subtest: on a new host, or below a new path if the listener takes only one.
func (g *gateway) in(t testing.TB) *gateway {
	other, name := *g, g.own+"-"+strings.ToLower(rand.Text()[:8])
	other.site, other.host, other.prefix = g.site.in(t), g.hostname, "/"+name
	if domain, wild := strings.CutPrefix(cmp.Or(g.hostname, "*.example"), "*"); wild {
		other.host, other.prefix = name+domain, ""
	}
	return &other
}

func (g *gateway) route(path string, p *pod) route.Route {
	r := p.route(g.prefix + path)
	r.Host = g.host
	return r
}

func (s *site) addGatewayCRDs() {
	if !s.hasCRD("gateways.gateway.networking.k8s.io") {
		crds := strings.Join(must(stack.GatewayCRDs(s.ctx))(s), "\n---\n")
		s.Cleanup(func() { s.tidy(programs.Kubectl, crds, "delete", "--ignore-not-found", "-f", "-") })
		s.tidy(programs.Kubectl, crds, "create", "-f", "-")
		s.eventually(func() error { // kubectl gives up on a CRD that has no conditions yet
			_, err := s.try(programs.Kubectl, "", "wait", "--for=condition=Established", "crd", "--all")
			return err
		})
	}
}

func (s *site) read(into any, namespace string, what ...string) {
	s.Helper()
	s.ok(json.Unmarshal([]byte(s.kubectl(append([]string{"-n", namespace, "get", "-o", "json"}, what...)...)), into))
}

// joinListener takes the first listener that can admit the users' namespace, and gives that the labels that it asks for.
func (g *gateway) joinListener(namespace, name, listener string) {
	var object struct {
		Spec struct {
			Listeners []struct {
				Name, Protocol, Hostname string
				AllowedRoutes            struct {
					Namespaces struct {
						From     string
						Selector metav1.LabelSelector
					}
				}
			}
		}
	}
	g.read(&object, namespace, "gateways.gateway.networking.k8s.io", name)
	for _, l := range object.Spec.Listeners {
		allowed := l.AllowedRoutes.Namespaces
		if l.Name != cmp.Or(listener, l.Name) || !strings.HasPrefix(l.Protocol, "HTTP") || allowed.From != "All" && allowed.From != "Selector" {
			continue
		}
		for key, value := range allowed.Selector.MatchLabels {
			g.kubectl("label", "namespace", g.users, key+"="+value)
		}
		g.hostname = l.Hostname
		return
	}
	g.Fatal("the suite's routes are in a new namespace, so it needs an HTTP or HTTPS listener whose allowedRoutes.namespaces.from is All or Selector")
}

func (g *gateway) findService(namespace, name string) corev1.Service {
	which := "--selector=gateway.networking.k8s.io/gateway-name=" + name
	if *gatewayService != "" {
		namespace, name, _ = strings.Cut(*gatewayService, "/")
		which = "--field-selector=metadata.name=" + name
	}
	var found corev1.ServiceList
	if g.read(&found, namespace, "services", which); len(found.Items) != 1 {
		g.Fatalf("namespace %s has %d Services with %s; set GATEWAY_SERVICE to that of the Gateway's pods, as namespace/name", namespace, len(found.Items), which)
	}
	return found.Items[0]
}

// findReplicas follows a client from the Service's port to each ready pod. Without pods, it stays at the Service.
func (g *gateway) findReplicas(service corev1.Service) {
	var all discoveryv1.EndpointSliceList
	g.read(&all, service.Namespace, "endpointslices", "--selector="+discoveryv1.LabelServiceName+"="+service.Name)
	number, name := cmp.Or(g.front.Port(), map[string]string{"http": "80", "https": "443"}[g.front.Scheme]), "?"
	for _, port := range service.Spec.Ports {
		if fmt.Sprint(port.Port) == number && port.Protocol == corev1.ProtocolTCP {
			name = port.Name
		}
	}
	for _, slice := range all.Items {
		for _, port := range slice.Ports {
			for _, e := range slice.Endpoints {
				if *port.Name == name && e.TargetRef != nil && (e.Conditions.Ready == nil || *e.Conditions.Ready) {
					g.replicas = append(g.replicas, g.front.Scheme+"://"+net.JoinHostPort(e.Addresses[0], fmt.Sprint(*port.Port)))
				}
			}
		}
	}
	if g.replicas == nil {
		g.replicas = []string{g.front.Scheme + "://" + net.JoinHostPort(service.Spec.ClusterIP, number)}
	}
}
