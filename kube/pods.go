package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/liveroute/liveroute/kube/fair"
)

// PodState is the little that liveroute reads of a pod.
type PodState struct {
	Pod
	Namespace string
	// Hostname and Subdomain begin its own name in the cluster's DNS.
	Hostname, Subdomain string
	Created             time.Time
	Labels, Annotations map[string]string
	// IPs are in normal form. With HostNetwork they are the node's.
	IPs         []string
	HostNetwork bool
	// Ports holds its containers' TCP ports by name.
	Ports map[string]int

	Ready, Terminating, Finished bool
}

// UnmarshalJSON reads a pod as the API server gives it.
func (p *PodState) UnmarshalJSON(text []byte) error {
	var pod struct {
		Metadata struct {
			Name, Namespace     string
			UID                 types.UID
			CreationTimestamp   metav1.Time
			DeletionTimestamp   *metav1.Time
			Labels, Annotations map[string]string
		}
		Spec struct {
			HostNetwork                bool
			Hostname, Subdomain        string
			Containers, InitContainers []struct{ Ports []corev1.ContainerPort }
		}
		Status struct {
			Phase      corev1.PodPhase
			PodIPs     []corev1.PodIP
			Conditions []struct{ Type, Status string }
		}
	}
	err := json.Unmarshal(text, &pod)
	meta := pod.Metadata
	*p = PodState{
		Pod: Pod{meta.Name, meta.UID}, Namespace: meta.Namespace, Hostname: cmp.Or(pod.Spec.Hostname, meta.Name), Subdomain: pod.Spec.Subdomain,
		Created: meta.CreationTimestamp.Time, Labels: meta.Labels, Annotations: meta.Annotations,
		HostNetwork: pod.Spec.HostNetwork, Ports: map[string]int{},
		Terminating: meta.DeletionTimestamp != nil, Finished: pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed,
	}
	for _, have := range pod.Status.PodIPs {
		if ip, err := netip.ParseAddr(have.IP); err == nil {
			p.IPs = append(p.IPs, ip.String())
		}
	}
	for _, condition := range pod.Status.Conditions {
		p.Ready = p.Ready || (condition.Type == string(corev1.PodReady) && condition.Status == string(corev1.ConditionTrue))
	}
	for _, container := range append(pod.Spec.InitContainers, pod.Spec.Containers...) {
		for _, port := range container.Ports {
			if port.Protocol == corev1.ProtocolTCP {
				p.Ports[port.Name] = int(port.ContainerPort)
			}
		}
	}
	return err
}

// IP returns the pod's first address, or nothing.
func (p *PodState) IP() string { return cmp.Or(p.IPs...) }

// Holds reports whether p exists and ip is its own. A finished pod has given
// its address up, and that of a hostNetwork pod is the node's.
func (p *PodState) Holds(ip string) bool {
	return p != nil && !p.Finished && !p.HostNetwork && slices.Contains(p.IPs, ip)
}

// Is reports whether now, which may be nil, is this very pod.
func (p Pod) Is(now *PodState) bool { return now != nil && now.Pod == p }

// Runs reports whether now is this very pod and has not finished.
func (p Pod) Runs(now *PodState) bool { return p.Is(now) && !now.Finished }

// Owner returns a reference to the pod.
func (p Pod) Owner() *metav1.OwnerReference {
	return &metav1.OwnerReference{APIVersion: Pods.APIVersion, Kind: Pods.Kind, Name: p.Name, UID: p.UID}
}

// Pod returns a pod, or nil if there is none. Nobody may change it.
func (c *Client) Pod(ctx context.Context, namespace, name string) (*PodState, error) {
	if pods, _ := c.podsAhead(ctx, namespace, name); pods != nil {
		return pods[0], nil
	}
	return fair.Shared(ctx, c.Readings, "get Pod "+name, namespace, func(ctx context.Context) (*PodState, error) {
		var pod PodState
		if ok, err := c.Get(ctx, Pods, namespace, name, &pod); !ok {
			return nil, err
		}
		return &pod, nil
	})
}

// Pods returns the pods of a namespace by their uids.
func (c *Client) Pods(ctx context.Context, namespace string) (map[types.UID]*PodState, error) {
	pods, err := listShared[*PodState](ctx, c, Pods, namespace, Query{})
	byUID := make(map[types.UID]*PodState, len(pods))
	for _, pod := range pods {
		byUID[pod.UID] = pod
	}
	return byUID, err
}

// SomePods returns a few of the pods of a namespace that a label selector picks.
func (c *Client) SomePods(ctx context.Context, namespace, labels string) ([]*PodState, error) {
	const few = 16
	return fair.Shared(ctx, c.Readings, "list some pods", [2]string{namespace, labels}, func(ctx context.Context) (pods []*PodState, _ error) {
		_, err := ScanPage(ctx, c, Pods, namespace, Query{Labels: labels, Limit: few}, func(pod *PodState) { pods = append(pods, pod) })
		return pods, err
	})
}

// PodAt returns the pod of a namespace that holds ip, or nil. It returns a
// terminating pod only if no other holds it.
func (c *Client) PodAt(ctx context.Context, namespace, ip string) (*PodState, error) {
	if pods, _ := c.podsAhead(ctx, namespace, "@"+ip); holder(pods, ip) != nil {
		return holder(pods, ip), nil
	}
	// The cache is quick and may be stale, so it only suggests which pod to read.
	hints, err := listShared[*PodState](ctx, c, Pods, namespace, Query{Fields: "status.podIP=" + ip, Cached: true})
	if err != nil {
		return nil, err
	}
	if hint := holder(hints, ip); hint != nil {
		if pod, err := c.Pod(ctx, namespace, hint.Name); err != nil || (pod.Holds(ip) && !pod.Terminating) {
			return pod, err
		}
	}
	// Only a full listing finds a dual-stack pod's second address.
	pods, err := listShared[*PodState](ctx, c, Pods, namespace, Query{})
	return holder(pods, ip), err
}

func holder(pods []*PodState, ip string) (best *PodState) {
	for _, pod := range pods {
		if pod.Holds(ip) && (best == nil || best.Terminating) {
			best = pod
		}
	}
	return best
}

// Pod names one pod, and no later one of its name.
type Pod struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
}

// podsAhead finds pods by their name, or by an address after an @.
func (c *Client) podsAhead(ctx context.Context, namespace, key string) ([]*PodState, bool) {
	return listed(ctx, c, Pods, namespace, key, func(pod *PodState) (string, []string) {
		keys := []string{pod.Name}
		for _, ip := range pod.IPs {
			keys = append(keys, "@"+ip)
		}
		return pod.Namespace, keys
	})
}
