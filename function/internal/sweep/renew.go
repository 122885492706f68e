package sweep

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// renewal is a revision as it should be today.
type renewal struct {
	// revision is the very same if nothing has changed, and nil if its owner or all its backends are gone.
	revision *record.Revision
	// lostAddress is set if one of its backends is lost.
	lostAddress bool
	// refusal is why the proxy would not take the revision today.
	refusal error
	// proxyErr and ownerErr say why those could not be asked.
	proxyErr, ownerErr error
}

// renew brings one of a record's revisions, which may be nil, in line with the snapshot.
func (s *snapshot) renew(rec *record.Record, rev *record.Revision) (r renewal) {
	if rev == nil {
		return r
	}
	switch fit := s.prepared[rev.ID]; {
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
	if _, restored := s.restored[rec.ID]; restored {
		rev = s.rebind(rev, owner.found)
	}
	r.lostAddress = slices.ContainsFunc(rev.Backends, s.lost) || (rev.ErrorPage != nil && s.lost(*rev.ErrorPage))
	r.revision, r.ownerErr = s.withoutLostAddresses(selectingPods(rev)), owner.err
	if asked && owner.err == nil && (owner.found == nil || owner.found.UID != rev.Owner.UID) {
		r.revision = nil
	}
	return r
}

// ending returns why nothing is left of a route.
func (s *snapshot) ending(rec *record.Record) route.Ending {
	owner := cmp.Or(rec.Active.Owner, &metav1.OwnerReference{})
	for _, b := range rec.Active.PodBackends() {
		switch pod := s.pods[b.Pod.Name]; {
		case b.Pod.Is(pod) && pod.Finished:
			return route.PodFinished
		case !b.Pod.Is(pod) && b.Pod.UID == owner.UID:
			return route.OwnerDeleted
		}
	}
	if s.withoutLostAddresses(rec.Active) != nil {
		return route.OwnerDeleted
	}
	return route.BackendGone
}

// mayRewrite reports whether a record may be written under today's settings, although the proxy could not vouch for them.
func (s *snapshot) mayRewrite(rec *record.Record, r renewal) bool {
	if r.refusal != nil { // unless it has drifted, it stands under those settings already
		return !s.drifted[rec.ID] && leadsByAddress(rec.Active)
	}
	return !r.unvetted()
}

// unvetted reports whether it is unknown what the revision would do to its neighbours under today's settings.
func (r renewal) unvetted() bool { return errors.As(r.proxyErr, new(probe.UnvettedError)) }

// byAddress reports whether a backend is a pod's address, as in the formats before 4.
func byAddress(b record.Backend) bool { return b.Pod != nil && !b.SelectsPod() }

func leadsByAddress(rev *record.Revision) bool {
	return slices.ContainsFunc(rev.PodBackends(), byAddress)
}

// selectingPods moves such backends to their pod. It returns the revision itself if it has none.
func selectingPods(rev *record.Revision) *record.Revision {
	if !leadsByAddress(rev) {
		return rev
	}
	next := *rev
	next.ChangeBackends(func(b *record.Backend, _ string) {
		if b.SharesService = false; !byAddress(*b) {
			return
		}
		if b.IP != probe.Nowhere { // which stood for none
			b.PodIP = b.IP
		}
		b.IP, b.FollowsPod = "", false
	})
	return &next
}

// unlabelled returns the pods that a renewed revision, which may be nil, cannot select yet.
func (s *snapshot) unlabelled(rev *record.Revision) (pods []kube.Pod) {
	for _, b := range cmp.Or(rev, &record.Revision{}).PodBackends() {
		if !s.pods[b.Pod.Name].Labelled() {
			pods = append(pods, *b.Pod)
		}
	}
	return pods
}

// lost reports whether a backend's pod has ended, or its address may be another pod's or Service's by now.
func (s *snapshot) lost(b record.Backend) bool {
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
	return !b.Pod.Runs(pod) || (!b.SelectsPod() && !pod.Holds(b.IP))
}

// withoutLostAddresses drops the lost backends. It returns the revision itself if none is lost, and nil if no destination remains.
func (s *snapshot) withoutLostAddresses(rev *record.Revision) *record.Revision {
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
