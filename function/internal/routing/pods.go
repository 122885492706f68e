package routing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/trial"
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

// checkMeant refuses an address whose pod is known not to be the one that the request meant.
// holder is the pod that has it now, and rec the route's record so far.
func checkMeant(req Request, r route.Route, errorPage bool, ip string, holder *kube.PodState, rec *kube.Record) error {
	recognition := Unknown
	if req.Recognize != nil {
		recognition = req.Recognize(r, errorPage, holder.Annotations)
	}
	before := recordedPod(rec, ip)
	name := holder.Metadata.Name
	named := r.Owner != nil && r.Owner.APIVersion == kube.Pods.APIVersion && strings.EqualFold(r.Owner.Kind, kube.Pods.Kind) && r.Owner.Name == name
	var why string
	switch {
	case named:
	case recognition == Stranger:
		why = "is someone else's, by its annotations"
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
			if b.IP == ip {
				pod = b.Pod
			}
		}
	}
	return pod
}

// PodFault says why a backend's address is not its pod's, or is nil. pod is what bears that pod's name now.
func PodFault(b kube.Backend, pod *kube.PodState) error {
	switch {
	case b.Pod == nil:
		return nil
	case pod == nil || pod.Ref() != *b.Pod:
		return fmt.Errorf("its pod %s is gone, and %s may be another's by now", b.Pod.Name, b.IP)
	case pod.Finished():
		return fmt.Errorf("its pod %s has finished, and %s may be another's by now", b.Pod.Name, b.IP)
	case b.IP == trial.Nowhere:
		return fmt.Errorf("its pod %s had no address when it was last seen", b.Pod.Name)
	case !pod.Holds(b.IP):
		return fmt.Errorf("its pod %s no longer has %s, which may be another's by now", b.Pod.Name, b.IP)
	}
	return nil
}

// podsOf reads the pods of a revision's backends. fault says why one of them does not hold its address.
func (s *Service) podsOf(ctx context.Context, rev *kube.Revision) (pods []*kube.PodState, fault, err error) {
	backends := rev.WithPods()
	pods, faults := make([]*kube.PodState, len(backends)), make([]error, len(backends))
	err = kube.Each(ctx, backends, func(ctx context.Context, i int, b kube.Backend) (err error) {
		pods[i], err = s.Kube.Pod(ctx, rev.Route.Namespace, b.Pod.Name)
		faults[i] = PodFault(b, pods[i])
		return err
	})
	return slices.DeleteFunc(pods, func(pod *kube.PodState) bool { return pod == nil }), cmp.Or(faults...), err
}

// checkPods returns an error if a pod has lost its address while the job waited. It also
// labels the pods for the source of pod events, whose first event then mends such a route.
func (s *Service) checkPods(ctx context.Context, j *job) error {
	pods, fault, err := s.podsOf(ctx, j.revision)
	if err != nil {
		return err
	}
	if j.save || j.build { // an unchanged add writes nothing
		_ = kube.Each(ctx, pods, func(ctx context.Context, _ int, pod *kube.PodState) error {
			// One route that fits a labelled pod says nothing of its other routes.
			if fault != nil || !pod.Labelled() {
				_ = s.Kube.LabelRouted(ctx, j.record.Namespace, pod, fault == nil) // or else the sweep will
			}
			return nil
		})
	}
	if fault != nil {
		return route.NotConfirmed.Errorf("the route is written, but %w", fault)
	}
	return nil
}

// podFaults returns, by a route's id, why an address that it leads to is not its pod's. It lists each scope's pods once.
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
			faults[rec.ID] = cmp.Or(faults[rec.ID], PodFault(b, pods[[2]string{rec.Namespace, b.Pod.Name}]))
		}
	}
	return faults, nil
}

// LostPods returns, for each of a tenant's routes that leads to an address which is not its pod's, why that is.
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
