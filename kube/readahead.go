package kube

import (
	"context"
	"sync"

	"github.com/liveroute/liveroute/internal/ahead"
)

// largestAhead bounds the memory of a listing. A larger record is read alone, when its turn comes.
const largestAhead = 4 << 10

// recordAhead returns a record that was read ahead, or nil. It gives each only once, since its caller may change it.
func (c *Client) recordAhead(ctx context.Context, res Resource, namespace, id string) *Record {
	records, ok := ahead.Listing(ctx, [2]string{res.Kind, namespace}, func(ids map[string]bool, limit int) (*sync.Map, bool) {
		var records sync.Map
		for id := range ids {
			records.Store(id, &Record{Namespace: namespace, ID: id})
		}
		next, err := scan(ctx, res, c.listRequest(res, namespace, Query{}, limit, ""), func(object *stored) {
			id, _ := RecordID(object.Name)
			if _, wanted := records.LoadAndDelete(id); !wanted || len(object.Annotations[RecordAnnotation]) > largestAhead {
				return
			}
			object.kind = res
			if r, err := object.record(); err == nil { // or else it is read alone, for its error
				records.Store(id, r)
			}
		})
		return &records, err == nil && next == ""
	})
	if !ok {
		return nil
	}
	stored, _ := records.LoadAndDelete(id)
	r, _ := stored.(*Record)
	return r
}

// podIndex holds a namespace's pods by name, and by each address.
type podIndex struct {
	byName map[string]*PodState
	byIP   map[string][]*PodState
}

func (c *Client) podsAhead(ctx context.Context, namespace string) (podIndex, bool) {
	return ahead.Listing(ctx, [2]string{Pods.Kind, namespace}, func(_ map[string]bool, limit int) (podIndex, bool) {
		pods := podIndex{map[string]*PodState{}, map[string][]*PodState{}}
		next, err := scan(ctx, Pods, c.listRequest(Pods, namespace, Query{}, limit, ""), func(pod *PodState) {
			pods.byName[pod.Metadata.Name] = pod
			for _, ip := range pod.Status.PodIPs {
				pods.byIP[ip.IP] = append(pods.byIP[ip.IP], pod)
			}
		})
		return pods, err == nil && next == ""
	})
}
