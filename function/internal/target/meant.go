package target

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// A route belongs to a pod, not to its address, which Kubernetes hands on as soon as the pod has finished.

// recognition is what a Hub's data can tell of the pod that holds a target's address.
type recognition int

// The recognitions.
const (
	unknown recognition = iota
	meant
	stranger
)

// checkMeant refuses an address whose pod is known not to be the one that the request meant.
// holder is the pod that has it now, and rec the route's record so far.
func checkMeant(req Request, r route.Route, known recognition, ip string, holder *kube.PodState, rec *record.Record) error {
	before, exported := recordedPod(rec, ip), exportedPod(r, ip)
	name := holder.Name
	named := r.Owner != nil && r.Owner.APIVersion == kube.Pods.APIVersion && strings.EqualFold(r.Owner.Kind, kube.Pods.Kind) && r.Owner.Name == name
	var why string
	switch {
	case named:
	case known == stranger:
		why = "is someone else's, by its labels and annotations"
	case exported != nil && *exported != holder.Pod:
		why = "is not the pod " + route.Quote(exported.Name) + " of status.pods"
	case before != nil && *before == holder.Pod:
	case !req.EventTime.IsZero() && holder.Created.After(req.EventTime):
		why = "is younger than this event"
	case before != nil && before.Name != name && known != meant:
		why = "is not " + before.Name + ", which this route was made for"
	}
	if why == "" {
		return nil
	}
	return route.Conflict.Errorf("the address %s now belongs to pod %s, which %s; if you do mean that pod, write the target as pod/%s:PORT", ip, name, why, name)
}

// recordedPod returns the pod that a record names for an address, or nil.
func recordedPod(rec *record.Record, ip string) (pod *kube.Pod) {
	for _, rev := range rec.Revisions() {
		for _, b := range rev.PodBackends() {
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
