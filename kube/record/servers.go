package record

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
)

// Servers returns those that a proxy may dial for one of a record's backends.
func (st *Store) Servers(ctx context.Context, r *Record, b Backend) (servers kube.Servers, err error) {
	switch host := b.IP + b.External; {
	case host != "":
		return kube.Servers{net.JoinHostPort(host, strconv.Itoa(b.Port)): true}, nil
	case b.SelectsPod():
		servers, err = st.ServersOfPod(ctx, r.Namespace, *b.Pod, b.Port)
	default:
		servers, err = st.ServersOfService(ctx, r.Namespace, r.ServiceName(b), b.ServicePort())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot be compared with Service %s: %w", r.ServiceName(b), err)
	}
	return servers, nil
}

// ServicePort returns how the backend's port is found in its Service.
func (b Backend) ServicePort() intstr.IntOrString {
	if b.PortName != "" {
		return intstr.FromString(b.PortName)
	}
	return b.TargetPort()
}

// NoEndpoints is the fault of one of the record's backends that has no ready server.
func (r *Record) NoEndpoints(b Backend) error {
	if b.SelectsPod() {
		return fmt.Errorf("pod %s is not Ready, so its Service has no ready endpoints", b.Pod.Name)
	}
	return fmt.Errorf("the backend's Service %s has no ready endpoints", r.ServiceName(b))
}

// CheckEndpoints returns NoEndpoints for a backend of the revision that is known to have none, or nil.
func (st *Store) CheckEndpoints(ctx context.Context, r *Record, rev *Revision) error {
	backends := rev.Backends
	if rev.PageSelectsPod() { // without which the proxy may drop the route's own rule
		backends = rev.AllBackends()
	}
	for _, b := range backends {
		if servers, err := st.Servers(ctx, r, b); err == nil && servers.Ready() == 0 {
			return r.NoEndpoints(b)
		}
	}
	return nil
}

// PodFault says why a backend does not lead to its pod, or is nil. pod is what bears that pod's name now.
func PodFault(b Backend, pod *kube.PodState) error {
	switch {
	case !b.Pod.Is(pod):
		return fmt.Errorf("its pod %s is gone", b.Pod.Name)
	case pod.Finished:
		return fmt.Errorf("its pod %s has finished", b.Pod.Name)
	case b.SelectsPod() && !pod.Labelled():
		return fmt.Errorf("its pod %s has lost the label %s", b.Pod.Name, kube.PodLabel)
	case !b.SelectsPod() && !pod.Holds(b.IP):
		return fmt.Errorf("its pod %s no longer has %s, which may be another's by now", b.Pod.Name, b.IP)
	}
	return nil
}

// FindPodFault reads the pods of a revision's backends, and returns the first fault that judge finds.
func (st *Store) FindPodFault(ctx context.Context, rev *Revision, judge func(Backend, *kube.PodState) error) (fault, err error) {
	backends := rev.PodBackends()
	faults := make([]error, len(backends))
	err = fair.Each(ctx, backends, func(ctx context.Context, i int, b Backend) error {
		pod, err := st.Pod(ctx, rev.Route.Namespace, b.Pod.Name)
		faults[i] = judge(b, pod)
		return err
	})
	return cmp.Or(faults...), err
}
