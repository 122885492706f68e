package kube

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"
	"knative.dev/pkg/ptr"
)

// Service returns a Service, or nil if there is none. Nobody may change it.
func (c *Client) Service(ctx context.Context, namespace, name string) (*corev1.Service, error) {
	return getListed[*corev1.Service](ctx, c, Services, namespace, name)
}

// ForeignServices returns the Services of a namespace that liveroute did not write. Nobody may change them.
func (c *Client) ForeignServices(ctx context.Context, namespace string) ([]*corev1.Service, error) {
	return c.ServicesWith(ctx, namespace, ManagedByLabel+"!="+Manager)
}

// ServicesWith returns the Services of a namespace that a label selector finds. Nobody may change them.
func (c *Client) ServicesWith(ctx context.Context, namespace, labels string) ([]*corev1.Service, error) {
	return listShared[*corev1.Service](ctx, c, Services, namespace, Query{Labels: labels})
}

// ServiceAt returns the Service of a namespace that has a cluster IP, or nil.
func (c *Client) ServiceAt(ctx context.Context, namespace string, ip netip.Addr) (*corev1.Service, error) {
	services, err := c.ForeignServices(ctx, namespace)
	for _, service := range services {
		if slices.Contains(service.Spec.ClusterIPs, ip.String()) {
			return service, nil
		}
	}
	return nil, err
}

// Annotate sets a Service's annotations, and removes those that are nil. It
// never touches a later Service of the same name.
func (c *Client) Annotate(ctx context.Context, service *corev1.Service, annotations map[string]*string) error {
	return patchService(ctx, service, "annotations", annotations, c.request("PATCH", Services, service.Namespace, service.Name))
}

// MayAnnotate returns the error that Annotate would, and changes nothing.
func (c *Client) MayAnnotate(ctx context.Context, service *corev1.Service) error {
	return patchService(ctx, service, "annotations", map[string]*string{}, c.request("PATCH", Services, service.Namespace, service.Name).Param("dryRun", "All"))
}

// WaitingLabel is on a Service whose routes wait for its endpoints. Kubernetes copies
// it to the Service's EndpointSlices, so that a source of events can select those alone.
const WaitingLabel = Prefix + "waiting"

// LabelWaiting sets or removes WaitingLabel.
func (c *Client) LabelWaiting(ctx context.Context, service *corev1.Service, waiting bool) error {
	if _, labelled := service.Labels[WaitingLabel]; labelled == waiting {
		return nil
	}
	labels := map[string]*string{WaitingLabel: nil}
	if waiting {
		labels[WaitingLabel] = ptr.String("true")
	}
	return patchService(ctx, service, "labels", labels, c.request("PATCH", Services, service.Namespace, service.Name))
}

func patchService(ctx context.Context, service *corev1.Service, field string, values map[string]*string, req *rest.Request) error {
	patch := map[string]any{"metadata": map[string]any{"uid": service.UID, field: values}}
	return do(ctx, req.SetHeader("Content-Type", "application/merge-patch+json"), "annotate Service "+service.Name, patch, nil)
}

// PortOf finds a Service's TCP port by number or name.
func PortOf(service *corev1.Service, port intstr.IntOrString) (corev1.ServicePort, bool) {
	for _, p := range service.Spec.Ports {
		if p.Protocol == corev1.ProtocolTCP && (port == intstr.FromInt32(p.Port) || port == intstr.FromString(p.Name)) {
			return p, true
		}
	}
	return corev1.ServicePort{}, false
}

// H2C is the appProtocol of a Service's port that takes HTTP/2 without TLS.
const H2C = "kubernetes.io/h2c"

// LoadBalancerOf returns the address of a Service's load balancer, or nothing. The Service may be nil.
func LoadBalancerOf(service *corev1.Service) string {
	if service == nil || len(service.Status.LoadBalancer.Ingress) == 0 {
		return ""
	}
	ingress := service.Status.LoadBalancer.Ingress[0]
	return cmp.Or(ingress.IP, ingress.Hostname)
}
