package kube

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"knative.dev/pkg/ptr"

	"github.com/liveroute/liveroute/kube/traefik"
)

func (c *Client) slicesOf(ctx context.Context, namespace, service string) ([]discoveryv1.EndpointSlice, error) {
	return List[discoveryv1.EndpointSlice](ctx, c, EndpointSlices, namespace, Query{Labels: discoveryv1.LabelServiceName + "=" + service})
}

// isTrue reads a condition, of which an unset one counts as true.
func isTrue(condition *bool) bool { return condition == nil || *condition }

// Replicas returns the ready pods behind Traefik's Service, each once.
func (c *Client) Replicas(ctx context.Context, namespace, service string, apiPort int) ([]traefik.Replica, error) {
	all, err := c.slicesOf(ctx, namespace, service)
	// A dual-stack pod is in two slices. Always take the same one of its addresses.
	slices.SortFunc(all, func(a, b discoveryv1.EndpointSlice) int { return cmp.Compare(a.AddressType, b.AddressType) })
	var replicas []traefik.Replica
	for _, slice := range all {
		for _, e := range slice.Endpoints {
			if !isTrue(e.Conditions.Ready) || len(e.Addresses) == 0 {
				continue
			}
			replica := traefik.Replica{API: "http://" + net.JoinHostPort(e.Addresses[0], strconv.Itoa(apiPort))}
			if e.TargetRef != nil {
				replica.Pod = e.TargetRef.Name
			}
			if !slices.ContainsFunc(replicas, func(r traefik.Replica) bool { return r == replica || (r.Pod != "" && r.Pod == replica.Pod) }) {
				replicas = append(replicas, replica)
			}
		}
	}
	if err == nil && len(replicas) == 0 {
		err = fmt.Errorf("the Service %s/%s has no ready endpoints", namespace, service)
	}
	return replicas, err
}

// endpointsFresh is how long the polls of one request share a reading of endpoints.
const endpointsFresh = 50 * time.Millisecond

// endpointsOf returns a reader of the endpoints behind a Service's port.
func (c *Client) endpointsOf(namespace, service string, port intstr.IntOrString) func(context.Context) (map[string]bool, error) {
	var (
		mu        sync.Mutex // guards the two below
		endpoints map[string]bool
		read      time.Time
	)
	return func(ctx context.Context) (map[string]bool, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(read) > endpointsFresh {
			fresh, err := c.readEndpoints(ctx, namespace, service, port)
			if err != nil {
				return nil, err
			}
			endpoints, read = fresh, time.Now()
		}
		return endpoints, nil
	}
}

// readEndpoints returns each host:port that Traefik may dial, and whether it is
// ready. Traefik's version decides if it reads slices or Endpoints, so both count.
func (c *Client) readEndpoints(ctx context.Context, namespace, name string, port intstr.IntOrString) (map[string]bool, error) {
	service, err := c.Service(ctx, namespace, name)
	if service == nil {
		return nil, err
	}
	if service.Spec.Type == corev1.ServiceTypeExternalName {
		return map[string]bool{net.JoinHostPort(service.Spec.ExternalName, port.String()): true}, nil
	}
	servicePort, ok := PortOf(service, port)
	if !ok {
		return nil, nil
	}
	endpoints := map[string]bool{}
	add := func(address string, port int32, ready bool) {
		key := net.JoinHostPort(address, strconv.Itoa(int(port)))
		endpoints[key] = endpoints[key] || ready
	}
	all, err := c.slicesOf(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	for _, slice := range all {
		for _, p := range slice.Ports {
			for _, e := range slice.Endpoints {
				ready := isTrue(e.Conditions.Ready)
				if ptr.StringValue(p.Name) == servicePort.Name && len(e.Addresses) > 0 && (ready || isTrue(e.Conditions.Serving)) {
					add(e.Addresses[0], ptr.Int32Value(p.Port), ready)
				}
			}
		}
	}
	var old corev1.Endpoints //nolint:staticcheck // Traefik up to 3.0 reads nothing else.
	_, err = c.Get(ctx, Endpoints, namespace, name, &old)
	for _, subset := range old.Subsets {
		for _, p := range subset.Ports {
			for _, address := range subset.Addresses {
				if p.Name == servicePort.Name {
					add(address.IP, p.Port, true)
				}
			}
		}
	}
	return endpoints, err
}
