// Package lifecycle is the front door for an ApiServerSource's events. Those
// come late, twice or not at all, so an event only says which object to look
// at, and the sweep looks at them all.
package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/cloudevents/sdk-go/v2/event"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/kube"
)

// Door acts on the life and death of objects in the cluster.
type Door struct {
	Routing *routing.Service
	Kube    *kube.Client
}

// subject is the object that an event is about. In the mode Resource the event
// holds all of it; in the mode Reference, only its kind and name.
type subject struct {
	metav1.TypeMeta
	Name      string             `json:"name"`
	Namespace string             `json:"namespace"`
	Metadata  *metav1.ObjectMeta `json:"metadata"`
}

func (s subject) is(res kube.Resource) bool {
	return s.APIVersion == res.APIVersion && s.Kind == res.Kind
}

// Handle acts on one event. It ignores kinds that it does not know.
func (d Door) Handle(ctx context.Context, req routing.Request, e *event.Event) error {
	var s subject
	err := json.Unmarshal(e.Data(), &s)
	if s.Metadata != nil {
		s.Name, s.Namespace = cmp.Or(s.Metadata.Name, s.Name), cmp.Or(s.Metadata.Namespace, s.Namespace)
	}
	if err != nil || s.Kind == "" || s.Name == "" {
		return route.Invalid.Errorf("the event's data is not a Kubernetes object, nor a reference to one")
	}
	if (s.is(kube.IngressRoutes) || s.is(kube.IngressRouteTCPs)) && strings.HasSuffix(e.Type(), ".delete") {
		return d.recordDeleted(ctx, req, s, e.Data())
	}
	return nil
}

func (d Door) recordDeleted(ctx context.Context, req routing.Request, s subject, object []byte) error {
	id, ours := kube.RecordID(s.Name)
	if !ours || s.Namespace == "" || (s.Metadata != nil && s.Metadata.Labels[kube.ManagedByLabel] != kube.Manager) {
		return nil
	}
	last := &kube.Record{Namespace: s.Namespace, ID: id}
	if s.Metadata != nil {
		var err error
		if last, err = kube.DecodeRecord(object); err != nil {
			return err
		}
	}
	return d.Routing.Collected(ctx, req, last)
}

// CatchUp finds what missed events have left undone.
func (d Door) CatchUp(context.Context, routing.Request, string, []*kube.Record) ([]routing.Chore, error) {
	return nil, nil
}
