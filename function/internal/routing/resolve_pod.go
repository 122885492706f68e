package routing

import (
	"context"
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// address fills in the backend for an IP, and returns the Service whose cluster IP it is, if any.
func (r *resolver) address(ctx context.Context, field string, ip netip.Addr, b *kube.Backend) (*corev1.Service, error) {
	pod, err := r.kube.PodAt(ctx, r.route.Namespace, ip.String())
	switch {
	case err != nil:
		return nil, err
	case pod != nil && pod.Terminating():
		return nil, route.Invalid.Errorf("%s: pod %s holds %s, but is terminating", field, pod.Metadata.Name, ip)
	case pod != nil:
		ref := pod.Ref()
		b.IP, b.Pod = ip.String(), &ref
		r.holders.Store(b.IP, pod)
		return nil, nil
	case r.req.Tenant.AllowsIP(ip) || ip == r.req.AlsoAllowTarget:
		b.IP = ip.String()
		return nil, nil
	}
	service, err := r.kube.ServiceAt(ctx, r.route.Namespace, ip)
	if err != nil {
		return nil, err
	}
	if service == nil {
		return nil, route.Forbidden.Errorf("%s: no running pod or Service of namespace %s holds %s; the operator can allow other addresses with LIVEROUTE_TARGET_CIDRS", field, r.route.Namespace, ip)
	}
	b.Service = service.Name
	return service, nil
}

// pod fills in the backend for a pod's name.
func (r *resolver) pod(ctx context.Context, field string, t route.ObjectTarget, b *kube.Backend) error {
	pod, err := r.kube.Pod(ctx, r.route.Namespace, t.Name)
	switch {
	case err != nil:
		return err
	case pod == nil:
		return route.Invalid.Errorf("%s: namespace %s has no pod %s", field, r.route.Namespace, t.Name)
	case pod.Terminating() || pod.Finished():
		return route.Invalid.Errorf("%s: pod %s is terminating or has finished", field, t.Name)
	case pod.Spec.HostNetwork:
		return route.Forbidden.Errorf("%s: pod %s has its node's address; the operator can allow that with LIVEROUTE_TARGET_CIDRS", field, t.Name)
	case t.PortName != "" && pod.Ports[t.PortName] == 0:
		return route.Invalid.Errorf("%s: pod %s has no TCP port named %s", field, t.Name, t.PortName)
	case pod.IP() == "":
		return route.Unavailable.Errorf("%s: pod %s has no address yet; send the request again", field, t.Name)
	}
	ref := pod.Ref()
	if b.IP, b.Pod, b.FollowsPod, b.ServerName = pod.IP(), &ref, true, ""; t.PortName != "" {
		b.Port = pod.Ports[t.PortName]
	}
	return nil
}

// checkHolders refuses a resolved revision with an address that has left the pod which the request meant.
func (r *resolver) checkHolders(rev *kube.Revision, rec *kube.Record) error {
	for _, b := range rev.Backends {
		if before := recordedPod(rec, b.IP); before != nil && b.Pod == nil {
			return route.Conflict.Errorf("pod %s, which this route was made for, no longer has %s; if you do mean that address, delete the route first", before.Name, b.IP)
		}
	}
	for _, b := range rev.WithPods() {
		holder, byAddress := r.holders.Load(b.IP)
		if !byAddress || b.FollowsPod {
			continue
		}
		errorPage := rev.ErrorPage != nil && b.Pod == rev.ErrorPage.Pod
		if err := checkMeant(r.req, r.route, errorPage, b.IP, holder.(*kube.PodState), rec); err != nil {
			return err
		}
	}
	return nil
}
