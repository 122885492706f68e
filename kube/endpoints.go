package kube

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"knative.dev/pkg/ptr"

	"github.com/liveroute/liveroute/internal/lanes"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/kube/traefik"
)

func (c *Client) slicesOf(ctx context.Context, namespace, service string) ([]discoveryv1.EndpointSlice, error) {
	return listShared[discoveryv1.EndpointSlice](ctx, c, EndpointSlices, namespace, Query{Labels: discoveryv1.LabelServiceName + "=" + service})
}

// isTrue reads a condition, of which an unset one counts as true.
func isTrue(condition *bool) bool { return condition == nil || *condition }

// ReadyPods returns the pods behind a proxy's Service that are ready, or still serve while they
// are being deleted, each once. Having none is an error.
func (c *Client) ReadyPods(ctx context.Context, namespace, service string) ([]replicas.Pod, error) {
	all, err := c.slicesOf(ctx, namespace, service)
	pods := replicas.Serving(ctx, replicas.PodsIn(all))
	if err == nil && len(pods) == 0 {
		err = fmt.Errorf("the Service %s/%s has no ready endpoints", namespace, service)
	}
	return pods, err
}

// Replicas is ReadyPods for Traefik's Service, with each pod's API.
func (c *Client) Replicas(ctx context.Context, namespace, service string, apiPort int) (all []traefik.Replica, err error) {
	pods, err := c.ReadyPods(ctx, namespace, service)
	for _, pod := range pods {
		all = append(all, traefik.Replica{Pod: pod.Name, API: "http://" + net.JoinHostPort(pod.IP, strconv.Itoa(apiPort))})
	}
	return all, err
}

// Servers returns each host:port that a proxy may dial for one of a record's backends, and whether it may get new requests.
func (c *Client) Servers(ctx context.Context, r *Record, b Backend) (map[string]bool, error) {
	if host := b.IP + b.External; host != "" {
		return map[string]bool{net.JoinHostPort(host, strconv.Itoa(b.Port)): true}, nil
	}
	if b.SelectsPod() {
		return c.serversOfPod(ctx, r.Namespace, b)
	}
	servers, err := c.endpointsOf(r.Namespace, b.ServiceName(r.Name()), b.targetPort())(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot be compared with Service %s: %w", b.ServiceName(r.Name()), err)
	}
	return servers, nil
}

// endpointsOf returns a reader of the endpoints behind a Service's port.
func (c *Client) endpointsOf(namespace, service string, port intstr.IntOrString) func(context.Context) (map[string]bool, error) {
	return func(ctx context.Context) (map[string]bool, error) {
		return lanes.Shared(ctx, c, "read the endpoints of "+service, [2]any{namespace, port}, func(ctx context.Context) (map[string]bool, error) {
			return c.readEndpoints(ctx, namespace, service, port)
		})
	}
}

// readEndpoints returns each host:port that Traefik may dial, and whether it may get new
// requests. Traefik's version decides if it reads slices or Endpoints, so both count.
func (c *Client) readEndpoints(ctx context.Context, namespace, name string, port intstr.IntOrString) (map[string]bool, error) {
	service, err := c.Service(ctx, namespace, name)
	if service == nil {
		return nil, err
	}
	servicePort, listed := PortOf(service, port)
	if service.Spec.Type == corev1.ServiceTypeExternalName {
		number := cmp.Or(servicePort.Port, port.IntVal)
		return map[string]bool{net.JoinHostPort(service.Spec.ExternalName, strconv.Itoa(int(number))): true}, nil
	}
	if !listed {
		return nil, nil
	}
	all, err := c.slicesOf(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	var old corev1.Endpoints //nolint:staticcheck // Traefik up to 3.0 reads nothing else.
	_, err = c.Get(ctx, Endpoints, namespace, name, &old)
	return endpointsBehind(servicePort.Name, all, old.Subsets), err
}

// endpointsBehind takes what any version of Traefik would take. Which of them a replica does take shows in its servers.
//
//nolint:staticcheck // See readEndpoints.
func endpointsBehind(portName string, all []discoveryv1.EndpointSlice, subsets []corev1.EndpointSubset) map[string]bool {
	endpoints := map[string]bool{}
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
