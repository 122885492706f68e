package kube

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"knative.dev/pkg/ptr"

	"github.com/liveroute/liveroute/kube/fair"
)

// SlicesOf returns a Service's EndpointSlices. Nobody may change them.
func (c *Client) SlicesOf(ctx context.Context, namespace, service string) ([]*discoveryv1.EndpointSlice, error) {
	all, ok := listed(ctx, c, EndpointSlices, namespace, service, func(slice *discoveryv1.EndpointSlice) (string, []string) {
		for i := range slice.ManagedFields { // only their times are of use
			slice.ManagedFields[i].FieldsV1 = nil
		}
		return slice.Namespace, []string{slice.Labels[discoveryv1.LabelServiceName]}
	})
	if ok {
		return all, nil
	}
	return listShared[*discoveryv1.EndpointSlice](ctx, c, EndpointSlices, namespace, Query{Labels: discoveryv1.LabelServiceName + "=" + service})
}

// CachedSlicesOf is SlicesOf from the API server's cache, which costs it far less, and may be a little behind.
func (c *Client) CachedSlicesOf(ctx context.Context, namespace, service string) ([]*discoveryv1.EndpointSlice, error) {
	return listShared[*discoveryv1.EndpointSlice](ctx, c, EndpointSlices, namespace, Query{Labels: discoveryv1.LabelServiceName + "=" + service, Cached: true})
}

// WrittenSince reports whether a slice was made or changed after a time, or does not say.
func WrittenSince(slice *discoveryv1.EndpointSlice, since time.Time) bool {
	return slice.ManagedFields == nil || slices.ContainsFunc(slice.ManagedFields, func(write metav1.ManagedFieldsEntry) bool { return write.Time == nil || write.Time.After(since) })
}

// Servers holds each host:port that a proxy may dial, and whether it may get new requests.
type Servers map[string]bool

// Ready counts those that may get new requests.
func (s Servers) Ready() (n int) {
	for _, ready := range s {
		if ready {
			n++
		}
	}
	return n
}

// ServersOfService returns those behind a Service's port.
func (c *Client) ServersOfService(ctx context.Context, namespace, service string, port intstr.IntOrString) (Servers, error) {
	return fair.Shared(ctx, c.Readings, "read the endpoints of "+service, [3]any{c.ahead, namespace, port}, func(ctx context.Context) (Servers, error) {
		return c.readEndpoints(ctx, namespace, service, port)
	})
}

// isTrue reads a condition, of which an unset one counts as true.
func isTrue(condition *bool) bool { return condition == nil || *condition }

// readEndpoints reads both slices and Endpoints, since a proxy's version decides which it follows.
func (c *Client) readEndpoints(ctx context.Context, namespace, name string, port intstr.IntOrString) (Servers, error) {
	service, err := c.Service(ctx, namespace, name)
	if service == nil {
		return nil, err
	}
	servicePort, listed := PortOf(service, port)
	if service.Spec.Type == corev1.ServiceTypeExternalName {
		number := cmp.Or(servicePort.Port, port.IntVal)
		return Servers{net.JoinHostPort(service.Spec.ExternalName, strconv.Itoa(int(number))): true}, nil
	}
	if !listed {
		return nil, nil
	}
	all, err := c.SlicesOf(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	old, err := getListed[*corev1.Endpoints](ctx, c, Endpoints, namespace, name) //nolint:staticcheck // Older proxies read nothing else.
	if old == nil {
		return endpointsBehind(servicePort.Name, all, nil), err
	}
	return endpointsBehind(servicePort.Name, all, old.Subsets), nil
}

// endpointsBehind takes what any proxy would take. Which of them a replica does take shows in its servers.
//
//nolint:staticcheck // See readEndpoints.
func endpointsBehind(portName string, all []*discoveryv1.EndpointSlice, subsets []corev1.EndpointSubset) Servers {
	endpoints := Servers{}
	add := func(address string, port int32, inService bool) {
		key := net.JoinHostPort(address, strconv.Itoa(int(port)))
		endpoints[key] = endpoints[key] || inService
	}
	for _, slice := range all {
		i := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool { return ptr.StringValue(p.Name) == portName })
		if i < 0 {
			continue
		}
		for _, e := range slice.Endpoints {
			ready, serving := isTrue(e.Conditions.Ready), isTrue(e.Conditions.Serving)
			for _, address := range e.Addresses {
				if ready || serving {
					add(address, ptr.Int32Value(slice.Ports[i].Port), ready || !ptr.BoolValue(e.Conditions.Terminating))
				}
			}
		}
	}
	for _, subset := range subsets {
		for _, p := range subset.Ports {
			for _, address := range subset.Addresses {
				if p.Name == portName {
					add(address.IP, p.Port, true)
				}
			}
		}
	}
	return endpoints
}
