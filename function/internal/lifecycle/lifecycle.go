// Package lifecycle is the front door for an ApiServerSource's events. Those
// come late, twice or not at all, so an event only says which object to look
// at, and the sweep looks at them all.
package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/cloudevents/sdk-go/v2/event"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/function/internal/sweep"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// Door acts on the life and death of objects in the cluster.
type Door struct {
	Routing  *routing.Service
	Store    *record.Store
	Settings *settings.Settings
	// Sweeper mends the routes to a pod, and has the door catch up on the other kinds.
	Sweeper *sweep.Sweeper
}

// New returns the door, with the sweeper that follows the same objects.
func New(routes *routing.Service) *Door {
	d := &Door{Routing: routes, Store: routes.Store, Settings: routes.Settings}
	d.Sweeper = sweep.New(routes, d)
	return d
}

// subject is the object that an event is about. In the mode Resource the event
// holds all of it; in the mode Reference, only its kind and name.
type subject struct {
	metav1.TypeMeta
	Name      string             `json:"name"`
	Namespace string             `json:"namespace"`
	Metadata  *metav1.ObjectMeta `json:"metadata"`

	object []byte
	// eventKey is the same for each delivery of the event.
	eventKey string
}

func (s subject) is(res kube.Resource) bool {
	return s.APIVersion == res.APIVersion && s.Kind == res.Kind
}

// Handle acts on one event. It ignores kinds that it does not know.
func (d *Door) Handle(ctx context.Context, req routing.Request, e *event.Event) error {
	var s subject
	err := json.Unmarshal(e.Data(), &s)
	if s.Metadata != nil {
		s.Name, s.Namespace = cmp.Or(s.Metadata.Name, s.Name), cmp.Or(s.Metadata.Namespace, s.Namespace)
	}
	if err != nil || s.Kind == "" || s.Name == "" {
		return route.Invalid.Errorf("the event's data is not a Kubernetes object, nor a reference to one")
	}
	var act func(context.Context, routing.Request, subject) error
	switch {
	case s.is(daskClusters):
		act = d.daskChanged
	case s.is(kube.Pods):
		act = func(ctx context.Context, req routing.Request, s subject) error {
			return d.Sweeper.SweepPod(ctx, req, s.Namespace, s.Name)
		}
	case s.is(kube.Services):
		act = d.serviceChanged
	case s.is(kube.EndpointSlices):
		act = d.endpointsChanged
	case d.Store.KindsOf(s.TypeMeta) != nil && strings.HasSuffix(e.Type(), ".delete"):
		act = d.recordDeleted
	default:
		return nil
	}
	if s.Namespace == "" || len(validation.IsDNS1123Subdomain(s.Name)) > 0 {
		return route.Invalid.Errorf("the event's %s has no valid name and namespace", s.Kind)
	}
	if req.Tenant.Patterns != nil && !req.Tenant.Reaches(s.Namespace) {
		return nil // a source cannot select namespaces by a pattern, so it tells of all
	}
	if err := req.Tenant.CheckPlace(s.Namespace, ""); err != nil {
		return err
	}
	// One state of an object gives the same outcomes, however many events tell of it.
	s.object, s.eventKey, req.Cause.Key = e.Data(), req.Cause.Key, ""
	return act(ctx, req, s)
}

func (d *Door) recordDeleted(ctx context.Context, req routing.Request, s subject) error {
	id, ours := record.IDOf(s.Name)
	if !ours || (s.Metadata != nil && s.Metadata.Labels[kube.ManagedByLabel] != kube.Manager) {
		return nil
	}
	req.Origin = route.OriginAPI
	if s.Metadata == nil {
		req.Cause.Key = s.eventKey
		return d.Routing.AnnounceRemoved(ctx, req, &record.Record{Namespace: s.Namespace, ID: id})
	}
	last, err := d.Store.Decode(s.object)
	if err == nil && last.Phase().Routed() {
		req.End, err = d.End(ctx, req, last.Active)
	}
	if err != nil {
		return err
	}
	return d.Routing.AnnounceRemoved(ctx, req, last)
}

// End names the end of the object that a revision followed, if that has
// ended. The object's own event then tells of the same fact, under the same id.
func (d *Door) End(ctx context.Context, req routing.Request, rev *record.Revision) (routing.End, error) {
	switch namespace := rev.Route.Namespace; rev.Origin {
	case route.OriginDask:
		c, err := d.readDask(ctx, req, daskCluster{}.named(namespace, rev.Source))
		return c.end(), err
	case route.OriginService:
		service, err := d.Store.Service(ctx, namespace, rev.Source)
		return serviceEnd(service, rev.Route), err
	default:
		return routing.End{}, nil
	}
}

// Overdue returns the DaskClusters and Services that may have missed an event.
func (d *Door) Overdue(ctx context.Context, t *settings.Tenant, scope string, routes []*record.Record) ([]sweep.Object, error) {
	clusters, daskErr := d.overdueClusters(ctx, t, scope, bySource(routes, route.OriginDask))
	services, err := d.overdueServices(ctx, t, scope, bySource(routes, route.OriginService))
	return append(clusters, services...), errors.Join(daskErr, err)
}

// Follow acts as if an event had named the object.
func (d *Door) Follow(ctx context.Context, req routing.Request, object sweep.Object) (done sweep.Changes, err error) {
	if object.Kind == daskClusters.Kind {
		req.Policy = routing.ForClusterInSweep
		err = d.followDask(ctx, req, daskCluster{}.named(object.Namespace, object.Name), &done)
	} else {
		err = d.followService(ctx, req, serviceNamed(object.Namespace, object.Name), &done)
	}
	return done, err
}

// bySource returns the active revisions of one origin, by the object that they are for.
func bySource(records []*record.Record, origin route.Origin) map[types.NamespacedName][]*record.Revision {
	routes := map[types.NamespacedName][]*record.Revision{}
	for _, rec := range records {
		if rec.Active != nil && rec.Active.Origin == origin {
			name := types.NamespacedName{Namespace: rec.Namespace, Name: rec.Active.Source}
			routes[name] = append(routes[name], rec.Active)
		}
	}
	return routes
}

// add and remove do one route's share of an object's state, and note what that changed.

func (d *Door) add(ctx context.Context, req routing.Request, r route.Route, done *sweep.Changes) (routing.Outcome, error) {
	out, err := d.Routing.Add(ctx, req, r)
	if err == nil && !out.Existed {
		done.Added = append(done.Added, out.Result.ID)
	}
	return out, err
}

func (d *Door) remove(ctx context.Context, req routing.Request, r route.Route, done *sweep.Changes) error {
	// Without a key, whoever removed the record has announced that under its revision.
	req.OnlyNews = req.OnlyNews || req.End.Key == ""
	out, err := d.Routing.DeleteRoute(ctx, req, r)
	if err == nil && out.Existed {
		done.Removed = append(done.Removed, out.Result.ID)
	}
	if route.Is(err, route.NotFound) { // it is someone else's route
		return nil
	}
	return err
}

// follow acts on an object's state until that holds still. Another instance may
// have acted on a newer state meanwhile, and this one must not have the last word.
func follow[T any](read func() (T, error), act func(T) error) error {
	state, err := read()
	for attempt := 0; err == nil; attempt++ {
		actErr := act(state)
		before := state
		if state, err = read(); err != nil {
			return cmp.Or(actErr, err)
		}
		if reflect.DeepEqual(state, before) && !route.Is(actErr, route.Superseded) {
			return actErr
		}
		if attempt == 4 {
			err = route.Unavailable.Errorf("the object keeps changing; send the event again")
		}
	}
	return err
}

// unwatched reports whether an error means that the operator has not set up a kind: its CRD or the right to it is missing.
func unwatched(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) }
