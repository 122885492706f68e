package sweep

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube"
)

// renewal is a revision as it should be today.
type renewal struct {
	// revision is the very same if nothing has changed, and nil if its owner or all its backends are gone.
	revision *kube.Revision
	// lostAddress is set if it points at an address that may be another's by now.
	lostAddress bool
	// refusal is why the proxy would not take the revision today.
	refusal error
	// proxyErr and ownerErr say why those could not be asked.
	proxyErr, ownerErr error
}

// renew brings one of a record's revisions, which may be nil, in line with the snapshot.
func (s *snapshot) renew(rec *kube.Record, rev *kube.Revision) (r renewal) {
	if rev == nil {
		return r
	}
	switch fit := s.refitted[rev.ID]; {
	case fit.err == nil:
		rev = cmp.Or(fit.found, rev)
	case route.AsProblem(fit.err).Lasting():
		r.refusal = fit.err
	default:
		r.proxyErr = fit.err
	}
	var owner lookUp[metav1.OwnerReference]
	asked := false
	if rev.Owner != nil {
		owner, asked = s.owners[*rev.Owner]
	}
	// A restore from a backup gives everything a new uid, and leaves every route drifted.
	if s.drifted[rec.ID] {
		rev = s.rebind(rev, owner.found)
	}
	r.revision, r.ownerErr = s.withoutLostAddresses(s.withMovedPods(rev)), owner.err
	r.lostAddress = r.revision != rev
	if asked && owner.err == nil && (owner.found == nil || owner.found.UID != rev.Owner.UID) {
		r.revision = nil
	}
	return r
}

// rebind returns a revision with the uids of the owner and the pods that bear its names now.
func (s *snapshot) rebind(rev *kube.Revision, owner *metav1.OwnerReference) *kube.Revision {
	next := *rev
	if owner != nil {
		next.Owner = owner
		if named := rev.Route.Owner; named != nil && named.UID != "" {
			next.Route.Owner = &route.Owner{APIVersion: named.APIVersion, Kind: named.Kind, Name: named.Name, UID: string(next.Owner.UID)}
		}
	}
	proxy.ChangeBackends(&next, func(b *kube.Backend, _ string) {
		if b.Pod != nil && s.pods[b.Pod.Name].Holds(b.IP) {
			pod := s.pods[b.Pod.Name].Ref()
			b.Pod = &pod
		}
	})
	return &next
}

// withMovedPods gives the backends that name their pod its present address. It returns the revision itself if none has moved.
func (s *snapshot) withMovedPods(rev *kube.Revision) *kube.Revision {
	moved := func(b kube.Backend) bool {
		if !b.FollowsPod || !s.lost(b) {
			return false
		}
		pod := s.pods[b.Pod.Name]
		// A route that a pod owns ends with it, whatever bears its name afterwards.
		return pod != nil && !pod.Finished() && !pod.Spec.HostNetwork && (pod.Ref() == *b.Pod || rev.Owner == nil || rev.Owner.UID != b.Pod.UID)
	}
	if !slices.ContainsFunc(rev.WithPods(), moved) {
		return rev
	}
	next := *rev
	proxy.ChangeBackends(&next, func(b *kube.Backend, _ string) {
		if moved(*b) {
			pod := s.pods[b.Pod.Name].Ref()
			b.IP, b.Pod = cmp.Or(s.pods[pod.Name].IP(), trial.Nowhere), &pod
		}
	})
	return &next
}

// lost reports whether a backend's address may be another pod's or Service's by now.
func (s *snapshot) lost(b kube.Backend) bool {
	if b.ClusterIP {
		return !slices.ContainsFunc(s.services, func(service *corev1.Service) bool { return service.Name == b.Service })
	}
	if now, read := s.clusterIPs[b.ClusterIPOf]; read {
		return now != b.IP
	}
	if b.Pod == nil {
		return false
	}
	pod := s.pods[b.Pod.Name]
	waitsForAddress := b.IP == trial.Nowhere && pod != nil && pod.Ref() == *b.Pod && !pod.Finished() && pod.IP() == ""
	return !waitsForAddress && routing.PodFault(b, pod) != nil
}

// withoutLostAddresses returns the revision itself if it has none, and nil if it has no others.
func (s *snapshot) withoutLostAddresses(rev *kube.Revision) *kube.Revision {
	pageLost := rev.ErrorPage != nil && s.lost(*rev.ErrorPage)
	if !pageLost && !slices.ContainsFunc(rev.Backends, s.lost) {
		return rev
	}
	next := *rev
	if pageLost {
		next.ErrorPage, next.Route.ErrorPage = nil, nil
	}
	if next.Backends = slices.DeleteFunc(slices.Clone(rev.Backends), s.lost); len(next.Backends) == 0 {
		return nil
	}
	// The backends are the destinations that have a weight, in order.
	backends := rev.Backends
	next.Route.Destinations = nil
	for _, d := range rev.Route.Destinations {
		if d.Share() == 0 || !s.lost(backends[0]) {
			next.Route.Destinations = append(next.Route.Destinations, d)
		}
		if d.Share() > 0 {
			backends = backends[1:]
		}
	}
	return &next
}
