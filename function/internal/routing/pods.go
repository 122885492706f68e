package routing

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// A route belongs to a pod, not to its address, which Kubernetes hands on as soon as the pod has finished.

// Recognition is what a front door can tell of the pod that holds a target's address.
type Recognition int

// The recognitions.
const (
	Unknown Recognition = iota
	Meant
	Stranger
)

// Recognizer tells whether a pod is the one meant by a route's target, or by its error page.
type Recognizer func(ctx context.Context, t *settings.Tenant, r route.Route, errorPage bool, pod *kube.PodState) (Recognition, error)

// checkMeant refuses an address whose pod is known not to be the one that the request meant.
// holder is the pod that has it now, and rec the route's record so far.
func checkMeant(req Request, r route.Route, recognition Recognition, ip string, holder *kube.PodState, rec *kube.Record) error {
	before, exported := recordedPod(rec, ip), exportedPod(r, ip)
	name := holder.Metadata.Name
	named := r.Owner != nil && r.Owner.APIVersion == kube.Pods.APIVersion && strings.EqualFold(r.Owner.Kind, kube.Pods.Kind) && r.Owner.Name == name
	var why string
	switch {
	case named:
	case recognition == Stranger:
		why = "is someone else's, by its labels and annotations"
	case exported != nil && *exported != holder.Ref():
		why = "is not the pod " + route.Quote(exported.Name) + " of status.pods"
	case before != nil && *before == holder.Ref():
	case !req.EventTime.IsZero() && holder.Created.After(req.EventTime):
		why = "is younger than this event"
	case before != nil && before.Name != name && recognition != Meant:
		why = "is not " + before.Name + ", which this route was made for"
	}
	if why == "" {
		return nil
	}
	return route.Conflict.Errorf("the address %s now belongs to pod %s, which %s; if you do mean that pod, write the target as pod/%s:PORT", ip, name, why, name)
}

// recordedPod returns the pod that a record names for an address, or nil.
func recordedPod(rec *kube.Record, ip string) (pod *kube.Pod) {
	for _, rev := range rec.Revisions() {
		for _, b := range rev.WithPods() {
			if b.Address() == ip {
				pod = b.Pod
			}
		}
	}
	return pod
}

// exportedPod is recordedPod for a route that was read from an earlier result.
func exportedPod(r route.Route, ip string) *kube.Pod {
	for _, pod := range r.Earlier.Pods {
		if pod.IP == ip {
			return &kube.Pod{Name: pod.Name, UID: types.UID(pod.UID)}
		}
	}
	return nil
}

// podFault says why a backend does not lead to its pod, or is nil. pod is what bears that pod's name now.
func podFault(b kube.Backend, pod *kube.PodState) error {
	switch {
	case pod == nil || pod.Ref() != *b.Pod:
		return fmt.Errorf("its pod %s is gone", b.Pod.Name)
	case pod.Finished():
		return fmt.Errorf("its pod %s has finished", b.Pod.Name)
	case b.SelectsPod() && !pod.Labelled():
		return fmt.Errorf("its pod %s has lost the label %s", b.Pod.Name, kube.PodLabel)
	case !b.SelectsPod() && !pod.Holds(b.IP):
		return fmt.Errorf("its pod %s no longer has %s, which may be another's by now", b.Pod.Name, b.IP)
	}
	return nil
}

// findPodFault reads the pods of a revision's backends, and returns the first fault that judge finds.
func (s *Service) findPodFault(ctx context.Context, rev *kube.Revision, judge func(kube.Backend, *kube.PodState) error) (fault, err error) {
	backends := rev.WithPods()
	faults := make([]error, len(backends))
	err = kube.Each(ctx, backends, func(ctx context.Context, i int, b kube.Backend) error {
		pod, err := s.Kube.Pod(ctx, rev.Route.Namespace, b.Pod.Name)
		faults[i] = judge(b, pod)
		return err
	})
	return cmp.Or(faults...), err
}

// checkPods returns an error if a pod has ended while the job waited.
func (s *Service) checkPods(ctx context.Context, j *job) error {
	fault, err := s.findPodFault(ctx, j.revision, podFault)
	if err == nil && fault != nil {
		err = route.NotConfirmed.Errorf("the route is written, but %w", fault)
	}
	return err
}

// podFaults returns, by a route's id, why it does not lead to one of its pods. It lists each scope's pods once.
func (s *Service) podFaults(ctx context.Context, t *settings.Tenant, routes []*kube.Record) (map[string]error, error) {
	faults, listed := map[string]error{}, map[string]bool{}
	pods := map[[2]string]*kube.PodState{}
	for _, rec := range routes {
		for _, b := range rec.Active.WithPods() {
			if scope := settings.ScopeOf(t.PlaceOf(rec.Namespace)); !listed[scope] {
				all, err := s.Kube.Pods(ctx, scope)
				if err != nil {
					return nil, err
				}
				listed[scope] = true
				for _, pod := range all {
					pods[[2]string{pod.Namespace, pod.Metadata.Name}] = pod
				}
			}
			faults[rec.ID] = cmp.Or(faults[rec.ID], podFault(b, pods[[2]string{rec.Namespace, b.Pod.Name}]))
		}
	}
	return faults, nil
}

// LostPods returns, for each of a tenant's routes that does not lead to one of its pods, why that is.
func (s *Service) LostPods(ctx context.Context, t *settings.Tenant) (lost []string, err error) {
	records, err := s.table(ctx, t)
	if err != nil {
		return nil, err
	}
	faults, err := s.podFaults(ctx, t, records)
	for _, rec := range records {
		if faults[rec.ID] != nil {
			lost = append(lost, fmt.Sprintf("route %s: %v", route.Quote(rec.Active.Route.Identity().String()), faults[rec.ID]))
		}
	}
	return lost, err
}
