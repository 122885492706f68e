package target

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// foundPod is a backend's pod as it was read.
type foundPod struct {
	*kube.PodState
	// at is the address that the request gave, if it did not name the pod.
	at string
}

func (r *Resolver) choose(b *record.Backend, pod foundPod) {
	ref := pod.Pod
	b.Pod, b.PodIP = &ref, cmp.Or(pod.at, pod.IP())
	r.pods.Store(b.Pod, pod)
}

func (r *Resolver) found(b record.Backend) foundPod {
	pod, _ := r.pods.Load(b.Pod)
	return pod.(foundPod)
}

// Pods returns those of a resolved revision, each once, as they were read.
func (r *Resolver) Pods(rev *record.Revision) (pods []*kube.PodState) {
	for _, b := range rev.PodBackends() {
		if !slices.ContainsFunc(pods, b.Pod.Is) {
			pods = append(pods, r.found(b).PodState)
		}
	}
	return pods
}

// address fills in the backend for an IP, and returns the Service whose cluster IP it is, if any.
func (r *Resolver) address(ctx context.Context, field string, ip netip.Addr, b *record.Backend) (*corev1.Service, error) {
	pod, err := r.store.PodAt(ctx, r.route.Namespace, ip.String())
	switch {
	case err != nil:
		return nil, err
	case pod != nil && pod.Terminating:
		return nil, route.Invalid.Errorf("%s: pod %s holds %s, but is terminating", field, pod.Name, ip)
	case pod != nil:
		r.choose(b, foundPod{pod, ip.String()})
		return nil, nil
	case r.req.Tenant.AllowsIP(ip) || ip == r.req.AlsoAllowTarget:
		b.IP = ip.String()
		return nil, nil
	}
	service, err := r.store.ServiceAt(ctx, r.route.Namespace, ip)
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
func (r *Resolver) pod(ctx context.Context, field string, t route.ObjectTarget, b *record.Backend) error {
	pod, err := r.store.Pod(ctx, r.route.Namespace, t.Name)
	switch {
	case err != nil:
		return err
	case pod == nil:
		return route.Invalid.Errorf("%s: namespace %s has no pod %s", field, r.route.Namespace, t.Name)
	case pod.Terminating || pod.Finished:
		return route.Invalid.Errorf("%s: pod %s is terminating or has finished", field, t.Name)
	case pod.HostNetwork:
		return route.Forbidden.Errorf("%s: pod %s has its node's address; the operator can allow that with LIVEROUTE_TARGET_CIDRS", field, t.Name)
	case t.PortName != "" && pod.Ports[t.PortName] == 0:
		return route.Invalid.Errorf("%s: pod %s has no TCP port named %s", field, t.Name, t.PortName)
	case pod.IP() == "":
		return route.Unavailable.Errorf("%s: pod %s has no address yet; send the request again", field, t.Name)
	}
	if r.choose(b, foundPod{PodState: pod}); t.PortName != "" {
		b.Port = pod.Ports[t.PortName]
	}
	return nil
}

// podByName fills in the backend for a pod's own name in the cluster's DNS.
func (r *Resolver) podByName(ctx context.Context, field string, name clusterName, t route.ObjectTarget, b *record.Backend) error {
	if name.ip.IsValid() {
		_, err := r.address(ctx, field, name.ip, b)
		return err
	}
	has := func(pod *kube.PodState) bool {
		return pod != nil && pod.Hostname == name.hostname && cmp.Or(pod.Subdomain, name.service) == name.service
	}
	pod, err := r.store.Pod(ctx, r.route.Namespace, name.hostname)
	if err == nil && !has(pod) { // a pod's host name need not be its name
		var all map[types.UID]*kube.PodState
		all, err = r.store.Pods(ctx, r.route.Namespace)
		running := slices.DeleteFunc(slices.Collect(maps.Values(all)), func(pod *kube.PodState) bool { return !has(pod) || pod.Finished || pod.Terminating })
		slices.SortFunc(running, func(a, b *kube.PodState) int { return cmp.Compare(a.Name, b.Name) })
		pod = cmp.Or(running...)
	}
	switch {
	case err != nil:
		return err
	case pod == nil && (!name.certain || r.req.Tenant.AllowsName(t.Name)):
		b.External, err = r.otherName(field, t.Name)
		return err
	case pod == nil:
		return route.Invalid.Errorf("%s: no running pod of namespace %s has the name %s", field, r.route.Namespace, t.Name)
	}
	t.Name = pod.Name
	return r.pod(ctx, field, t, b)
}

// podBehind points a backend at the pod that its Service belongs to and selects, if there is one.
// The Service itself would also select any pod with the same labels.
func (r *Resolver) podBehind(ctx context.Context, service *corev1.Service, b *record.Backend) error {
	i := slices.IndexFunc(service.OwnerReferences, func(o metav1.OwnerReference) bool {
		return o.APIVersion == kube.Pods.APIVersion && o.Kind == kube.Pods.Kind
	})
	if i < 0 || len(service.Spec.Selector) == 0 {
		return nil
	}
	pod, err := r.store.Pod(ctx, r.route.Namespace, service.OwnerReferences[i].Name)
	if pod == nil || pod.UID != service.OwnerReferences[i].UID || pod.Terminating || !pod.Holds(pod.IP()) ||
		!labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
		return err
	}
	port, _ := kube.PortOf(service, intstr.Parse(strconv.Itoa(b.Port)))
	number := int(port.TargetPort.IntVal)
	if port.TargetPort.Type == intstr.String {
		number = pod.Ports[port.TargetPort.StrVal]
	}
	if number != 0 {
		b.Service, b.PortName, b.Port = "", "", number
		r.choose(b, foundPod{PodState: pod})
	}
	return nil
}

// CheckIntendedPods refuses a resolved revision with an address that has left the pod which the request meant.
func (r *Resolver) CheckIntendedPods(ctx context.Context, asked route.Route, rev *record.Revision, rec *record.Record) error {
	for _, b := range rev.AllBackends() {
		if before := cmp.Or(recordedPod(rec, b.IP), exportedPod(asked, b.IP)); before != nil && b.IP != "" {
			return route.Conflict.Errorf("pod %s, which this route was made for, no longer has %s; "+
				"if you do mean that address, delete the route first, and send no status", route.Quote(before.Name), b.IP)
		}
	}
	for _, b := range rev.PodBackends() {
		holder := r.found(b)
		if holder.at == "" {
			continue
		}
		known, err := r.recognizeHolder(ctx, rev.ErrorPage != nil && b.Pod == rev.ErrorPage.Pod, holder.PodState)
		if err = cmp.Or(err, checkMeant(r.req, asked, known, holder.at, holder.PodState, rec)); err != nil {
			return err
		}
	}
	return nil
}
