package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/kube/fair"
)

// PodLabel holds a pod's own uid, so that a Service can select that pod and no other. Kubernetes
// then ends the route with the pod, before it hands the pod's address on.
//
// The label is never taken off, since that could race with an add which found it in place.
const PodLabel = Prefix + "pod"

// Labelled reports whether the pod's PodLabel is its own uid.
func (p *PodState) Labelled() bool { return p.Labels[PodLabel] == string(p.UID) }

// ErrMayNotLabel is in the error of a label that the API server has forbidden.
var ErrMayNotLabel = errors.New("a route to a pod needs the right to patch pods")

// LabelPods gives pods their PodLabel. It never touches a later pod of the same name.
func (c *Client) LabelPods(ctx context.Context, namespace string, pods []Pod) error {
	return fair.Each(ctx, pods, func(ctx context.Context, _ int, pod Pod) error {
		patch := map[string]any{"metadata": map[string]any{"uid": pod.UID, "labels": map[string]any{PodLabel: pod.UID}}}
		req := c.request("PATCH", Pods, namespace, pod.Name).SetHeader("Content-Type", "application/merge-patch+json")
		err := do(ctx, req, "label pod "+pod.Name, patch, nil)
		if apierrors.IsForbidden(err) {
			return fmt.Errorf("%w; %w in namespace %s, which the ClusterRole liveroute-routes gives, and no webhook may add to that patch", err, ErrMayNotLabel, namespace)
		}
		return err
	})
}

// ServersOfPod reads a pod for its Servers.
// It does not read the Service's endpoints, which would also vouch for a pod that has copied the label.
func (c *Client) ServersOfPod(ctx context.Context, namespace string, ref Pod, port int) (Servers, error) {
	pod, err := c.Pod(ctx, namespace, ref.Name)
	if !ref.Runs(pod) {
		return nil, err
	}
	return pod.Servers(port), nil
}

// Servers returns the host:port of each of the pod's addresses, and whether it is Ready.
func (p *PodState) Servers(port int) Servers {
	servers := Servers{}
	for _, ip := range p.IPs {
		servers[net.JoinHostPort(ip, strconv.Itoa(port))] = p.Ready && !p.Terminating
	}
	return servers
}
