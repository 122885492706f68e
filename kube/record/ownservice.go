package record

import (
	"net/netip"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"knative.dev/pkg/ptr"

	"github.com/liveroute/liveroute/kube"
)

// ownService is a Service that liveroute writes. It has a port for one backend, and may have a second for the error page.
type ownService struct {
	name            string
	backends        []Backend
	withAppProtocol bool
}

// TargetPort returns the port as a Service has it.
func (b Backend) TargetPort() intstr.IntOrString { return intstr.Parse(strconv.Itoa(b.Port)) }

// OwnPortName returns the name of the backend's port, in a Service that liveroute writes.
func (b Backend) OwnPortName() string {
	if b.SharesService {
		return "error-page"
	}
	return "backend"
}

// appProtocol tells a proxy how to speak to a backend, where it might guess otherwise.
func (b Backend) appProtocol() *string {
	switch {
	case b.Scheme == "h2c":
		return ptr.String(kube.H2C)
	case b.Scheme == "http" && b.Port == 443:
		return ptr.String("http")
	}
	return nil
}

// service is headless, so that it takes no cluster IP, no proxy rules on the
// nodes, and no environment variables in the namespace's pods.
func (s ownService) service(t metav1.TypeMeta, meta metav1.ObjectMeta) metav1.Object {
	first := s.backends[0]
	spec := corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, ClusterIP: corev1.ClusterIPNone, Selector: first.Selector}
	if first.External != "" {
		spec = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: first.External}
	}
	if first.SelectsPod() {
		spec.Selector = map[string]string{kube.PodLabel: string(first.Pod.UID)}
	}
	// A pod may listen on only one of two families, and a proxy may refuse a Service with one that it lacks.
	last, _ := netip.ParseAddr(s.backends[len(s.backends)-1].Address())
	if ip, err := netip.ParseAddr(first.Address()); err == nil && familyOf(last) == familyOf(ip) {
		single := corev1.IPFamilyPolicySingleStack
		spec.IPFamilies, spec.IPFamilyPolicy = []corev1.IPFamily{familyOf(ip)}, &single
	}
	for _, b := range s.backends {
		port := corev1.ServicePort{Name: b.OwnPortName(), Protocol: corev1.ProtocolTCP, Port: b.TargetPort().IntVal, TargetPort: b.TargetPort()}
		if b.SharesService && b.Port == first.Port {
			port.Port = port.Port%65535 + 1 // it is asked for by name, and only has to differ
		}
		if s.withAppProtocol {
			port.AppProtocol = b.appProtocol()
		}
		spec.Ports = append(spec.Ports, port)
	}
	return &corev1.Service{TypeMeta: t, ObjectMeta: meta, Spec: spec}
}

func familyOf(ip netip.Addr) corev1.IPFamily {
	if ip.Is6() {
		return corev1.IPv6Protocol
	}
	return corev1.IPv4Protocol
}

// podEndpoints is empty, since the pod may have ended by the time that it is written. Kubernetes
// fills it in once the Service exists, and keeps its ownerReferences.
//
//nolint:staticcheck // See endpoints.
func podEndpoints(t metav1.TypeMeta, meta metav1.ObjectMeta) metav1.Object {
	return &corev1.Endpoints{TypeMeta: t, ObjectMeta: meta}
}

// endpoints is for older proxies. The slices are ours to write too, since
// waiting for Kubernetes to mirror them is several times slower.
//
//nolint:staticcheck // Endpoints is deprecated, but those read nothing else.
func (s ownService) endpoints(t metav1.TypeMeta, meta metav1.ObjectMeta) metav1.Object {
	meta.Labels[discoveryv1.LabelSkipMirror] = "true"
	endpoints := &corev1.Endpoints{TypeMeta: t, ObjectMeta: meta}
	for _, b := range s.backends {
		endpoints.Subsets = append(endpoints.Subsets, corev1.EndpointSubset{
			Addresses: []corev1.EndpointAddress{{IP: b.IP}},
			Ports:     []corev1.EndpointPort{{Name: b.OwnPortName(), Protocol: corev1.ProtocolTCP, Port: b.TargetPort().IntVal}},
		})
	}
	return endpoints
}

func (s ownService) slice(b Backend) func(metav1.TypeMeta, metav1.ObjectMeta) metav1.Object {
	return func(t metav1.TypeMeta, meta metav1.ObjectMeta) metav1.Object {
		meta.Labels[discoveryv1.LabelServiceName] = s.name
		meta.Labels[discoveryv1.LabelManagedBy] = "liveroute.dev"
		ip, _ := netip.ParseAddr(b.IP)
		family, protocol := discoveryv1.AddressType(familyOf(ip)), corev1.ProtocolTCP
		return &discoveryv1.EndpointSlice{
			TypeMeta: t, ObjectMeta: meta, AddressType: family,
			// Which condition Traefik reads depends on its version.
			Endpoints: []discoveryv1.Endpoint{{
				Addresses:  []string{b.IP},
				Conditions: discoveryv1.EndpointConditions{Ready: ptr.Bool(true), Serving: ptr.Bool(true)},
			}},
			Ports: []discoveryv1.EndpointPort{{Name: ptr.String(b.OwnPortName()), Protocol: &protocol, Port: ptr.Int32(b.TargetPort().IntVal)}},
		}
	}
}
