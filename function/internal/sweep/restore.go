package sweep

import (
	"cmp"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/record"
)

// A restore from a backup gives every object a new uid, and brings them back in any order.

// restoreTime is how long a restored route waits for its owner and its pods.
const restoreTime = time.Hour

var errAwaitsRestore = errors.New("it was restored without its owner or one of its pods, and is removed unless they are back within an hour of that")

// awaitsRestore reports whether a route is back, and something that it needs may yet follow.
func (s *snapshot) awaitsRestore(rec *record.Record) bool {
	if since, restored := s.restored[rec.ID]; !restored || s.at.Sub(since) > restoreTime {
		return false
	}
	rev := cmp.Or(rec.Staged, rec.Active)
	if rev.Owner != nil {
		if owner, asked := s.owners[*rev.Owner]; asked && owner.found == nil && owner.err == nil {
			return true
		}
	}
	return slices.ContainsFunc(rev.Backends, func(b record.Backend) bool { return b.Pod != nil && s.pods[b.Pod.Name] == nil })
}

// planWait takes a waiting route's children away, so that it leads nowhere. Its record stays as it is:
// written with its old owner, it would be collected.
func (p *plan) planWait(s *snapshot, rec *record.Record) {
	p.warn(rec, errAwaitsRestore)
	p.waiting[rec.ID] = true
	for _, child := range s.children[rec.ID] {
		p.strays[rec.ID] = append(p.strays[rec.ID], child.ChildRef)
	}
}

// rebind returns a revision with the uids of the owner and the pods that bear its names now.
func (s *snapshot) rebind(rev *record.Revision, owner *metav1.OwnerReference) *record.Revision {
	next := *rev
	if owner != nil {
		next.Owner = owner
		if named := rev.Route.Owner; named != nil && named.UID != "" {
			next.Route.Owner = &route.Owner{APIVersion: named.APIVersion, Kind: named.Kind, Name: named.Name, UID: string(next.Owner.UID)}
		}
	}
	next.ChangeBackends(func(b *record.Backend, _ string) {
		if b.Pod != nil && s.pods[b.Pod.Name] != nil {
			pod := s.pods[b.Pod.Name].Pod
			b.Pod = &pod
		}
	})
	return &next
}
