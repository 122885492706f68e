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
	Metadata struct {
		Name              string       `json:"name"`
		UID               types.UID    `json:"uid"`
		DeletionTimestamp *metav1.Time `json:"deletionTimestamp"`
	} `json:"metadata"`
	Spec struct {
		HostNetwork bool `json:"hostNetwork"`
	} `json:"spec"`
	Status struct {
		Phase  corev1.PodPhase `json:"phase"`
		PodIPs []corev1.PodIP  `json:"podIPs"`
	} `json:"status"`

	Namespace string `json:"-"`
	// Hostname and Subdomain begin its own name in the cluster's DNS.
	Hostname, Subdomain string            `json:"-"`
	Created             time.Time         `json:"-"`
	Labels, Annotations map[string]string `json:"-"`
	// Ports holds its containers' TCP ports by name.
	Ports map[string]int `json:"-"`
	Ready bool           `json:"-"`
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
	*p = PodState{Created: meta.CreationTimestamp.Time, Labels: meta.Labels, Annotations: meta.Annotations, Ports: map[string]int{}}
	p.Metadata.Name, p.Metadata.UID, p.Metadata.DeletionTimestamp = meta.Name, meta.UID, meta.DeletionTimestamp
	p.Namespace, p.Hostname, p.Subdomain = meta.Namespace, cmp.Or(pod.Spec.Hostname, meta.Name), pod.Spec.Subdomain
	p.Spec.HostNetwork, p.Status.Phase, p.Status.PodIPs = pod.Spec.HostNetwork, pod.Status.Phase, pod.Status.PodIPs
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
func (p *PodState) IP() string {
	for _, have := range p.Status.PodIPs {
		if ip, err := netip.ParseAddr(have.IP); err == nil {
			return ip.String()
		}
	}
	return ""
}

// Ref returns the pod's name and uid.
func (p *PodState) Ref() Pod { return Pod{Name: p.Metadata.Name, UID: p.Metadata.UID} }

// Terminating reports whether the pod's deletion has begun.
func (p *PodState) Terminating() bool { return p.Metadata.DeletionTimestamp != nil }

// Finished reports whether the pod has run to its end.
func (p *PodState) Finished() bool {
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

// Holds reports whether p exists and ip is its own. A finished pod has given
// its address up, and that of a hostNetwork pod is the node's.
func (p *PodState) Holds(ip string) bool {
	return p != nil && !p.Finished() && !p.Spec.HostNetwork && slices.ContainsFunc(p.Status.PodIPs, func(have corev1.PodIP) bool {
		parsed, err := netip.ParseAddr(have.IP)
		return err == nil && parsed.String() == ip
	})
}

// Runs reports whether now, which may be nil, is this very pod and has not finished.
func (p Pod) Runs(now *PodState) bool { return now != nil && now.Ref() == p && !now.Finished() }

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
		byUID[pod.Metadata.UID] = pod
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
		if pod, err := c.Pod(ctx, namespace, hint.Metadata.Name); err != nil || (pod.Holds(ip) && !pod.Terminating()) {
			return pod, err
		}
	}
	// Only a full listing finds a dual-stack pod's second address.
	pods, err := listShared[*PodState](ctx, c, Pods, namespace, Query{})
	return holder(pods, ip), err
}

func holder(pods []*PodState, ip string) (best *PodState) {
	for _, pod := range pods {
		if pod.Holds(ip) && (best == nil || best.Terminating()) {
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
		keys := []string{pod.Metadata.Name}
		for _, ip := range pod.Status.PodIPs {
			keys = append(keys, "@"+ip.IP)
		}
		return pod.Namespace, keys
	})
}
