package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/function/internal/sweep"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// serviceState is what a Service asks for, or why that cannot be had.
type serviceState struct {
	Wishes []wish
	Entry  entry
	Fault  string
}

func stateOf(t *settings.Tenant, service *corev1.Service) serviceState {
	if service == nil || service.DeletionTimestamp != nil || service.Labels[kube.ManagedByLabel] == kube.Manager {
		return serviceState{}
	}
	who := entryOf(t, service.Annotations, route.Allow{SignedIn: true})
	switch all, err := wishes(t, service, who.Allow); {
	case err != nil:
		return serviceState{Entry: who, Fault: err.Error()}
	case who.Fault != "" && all != nil:
		return serviceState{Entry: who, Fault: who.Fault}
	default:
		return serviceState{Entry: who, Wishes: all}
	}
}

func (s serviceState) wants(r route.Route) bool {
	return slices.ContainsFunc(s.Wishes, func(w wish) bool { return w.is(r) })
}

func (w wish) is(r route.Route) bool { return w.Route.Identity() == r.Identity() }

// serviceEnd names the end of the Service that a route was for, or is empty while that lives.
func serviceEnd(now *corev1.Service, r route.Route) routing.End {
	if r.Owner == nil || (now != nil && now.DeletionTimestamp == nil && string(now.UID) == r.Owner.UID) {
		return routing.End{}
	}
	return routing.End{Reason: route.OwnerDeleted, Key: "service " + r.Owner.UID}
}

func (d *Door) serviceChanged(ctx context.Context, req routing.Request, s subject) error {
	// The collector may have taken a deleted Service's routes, and then only the event knows what they were.
	var last corev1.Service
	_ = json.Unmarshal(s.object, &last)
	last.Namespace, last.Name, last.DeletionTimestamp = s.Namespace, s.Name, nil
	return d.followService(ctx, req, &last, &sweep.Changes{})
}

// endpointsChanged looks at the Service of an EndpointSlice, which may have been waiting for its first pod.
func (d *Door) endpointsChanged(ctx context.Context, req routing.Request, s subject) error {
	var slice metav1.PartialObjectMetadata
	_, err := d.Store.Get(ctx, kube.EndpointSlices, s.Namespace, s.Name, &slice)
	name := slice.Labels[discoveryv1.LabelServiceName]
	if err != nil || name == "" {
		return err
	}
	return d.followService(ctx, req, serviceNamed(s.Namespace, name), &sweep.Changes{})
}

// serviceNamed stands for a Service of which nothing else is known.
func serviceNamed(namespace, name string) *corev1.Service {
	return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

// followService makes a Service's routes what it asks for now. last is the Service as last seen.
func (d *Door) followService(ctx context.Context, req routing.Request, last *corev1.Service, done *sweep.Changes) error {
	req.Policy, req.Origin, req.Source = routing.ForService, route.OriginService, last.Name
	var service *corev1.Service
	read := func() (state serviceState, err error) {
		service, err = d.Store.Service(ctx, last.Namespace, last.Name)
		return stateOf(req.Tenant, service), err
	}
	return follow(read, func(state serviceState) error {
		req := req
		stale, err := d.Routing.Catalog.OwnRoutes(ctx, req.Requester(), last.Namespace)
		if err != nil {
			return err
		}
		if state.Wishes != nil && state.Entry.wouldOpen(stale) {
			state.Fault = staysClosed
		}
		if state.Fault != "" { // a typing mistake leaves the routes as they are, unless they would let too many in
			removed, err := d.removeExposed(ctx, req, last.Namespace, state.Entry, done)
			return cmp.Or(err, d.answer(ctx, service, map[string]string{errorAnnotation: state.Fault}, removed))
		}
		for _, w := range stateOf(req.Tenant, last).Wishes {
			if service == nil && !slices.ContainsFunc(stale, w.is) {
				stale = append(stale, w.Route)
			}
		}
		for _, r := range slices.DeleteFunc(stale, state.wants) {
			req.End = cmp.Or(serviceEnd(service, r), routing.End{Reason: route.AnnotationChanged})
			err = cmp.Or(err, d.remove(ctx, req, r, done))
		}
		if err != nil || service == nil {
			return err
		}
		return d.grant(ctx, req, service, state, done)
	})
}

// grant adds the routes, and writes back the URLs of those that are live.
func (d *Door) grant(ctx context.Context, req routing.Request, service *corev1.Service, state serviceState, done *sweep.Changes) error {
	answers, vacant := map[string]string{}, false
	var passing error
	for _, w := range state.Wishes {
		told := service.Annotations[urlAnnotation+w.Port]
		req.OnlyNews = told != ""
		out, err := d.add(ctx, req, w.Route, done)
		status := out.Result.Status
		// A live route has its URL even while the sink is down. A pending one only keeps the URL that it had.
		if own := w.answersOn(service, status.URL, !out.AddressUnknown); status.State == route.Ready || (err == nil && own[urlAnnotation+w.Port] == told) {
			maps.Copy(answers, own)
		}
		vacant = vacant || out.NoEndpoints
		switch {
		case err == nil && status.State != route.Ready && !out.NoEndpoints:
			answers[errorAnnotation] = "port " + w.Port + ": not ready: " + status.Detail
		case err == nil:
		case route.AsProblem(err).Lasting() && !route.Is(err, route.Superseded):
			answers[errorAnnotation] = "port " + w.Port + ": " + err.Error()
		default:
			passing = cmp.Or(passing, err)
		}
	}
	if answers[errorAnnotation] != "" || (passing != nil && !routing.Yielded(passing)) {
		_, err := d.removeExposed(ctx, req, service.Namespace, state.Entry, done)
		passing = cmp.Or(passing, err)
	}
	if err := cmp.Or(passing, d.answer(ctx, service, answers, passing == nil)); err != nil {
		return err
	}
	return d.Store.LabelWaiting(ctx, service, vacant)
}

// answer writes annotations that differ. Writing nothing when nothing differs ends the chain of update events.
func (d *Door) answer(ctx context.Context, service *corev1.Service, answers map[string]string, dropOthers bool) error {
	patch := patchFor(service, answers, dropOthers)
	if len(patch) == 0 {
		return nil
	}
	return d.Store.Annotate(ctx, service, patch)
}

// patchFor returns the annotations that differ from the answers. With dropOthers, earlier answers are removed.
func patchFor(service *corev1.Service, answers map[string]string, dropOthers bool) map[string]*string {
	patch := map[string]*string{}
	for key := range service.Annotations {
		if _, kept := answers[key]; dropOthers && !kept && isAnswer(service, key) {
			patch[key] = nil
		}
	}
	for key, value := range answers {
		if service.Annotations[key] != value {
			patch[key] = &value
		}
	}
	return patch
}

// settled reports whether a Service's routes and annotations are what it asks for.
// urlOf gives a route's URL, unless that is not known.
func settled(t *settings.Tenant, service *corev1.Service, routes []*record.Revision, urlOf func(*record.Revision) (string, bool)) bool {
	state := stateOf(t, service)
	if state.Fault != "" || service.Annotations[errorAnnotation] != "" {
		return service.Annotations[errorAnnotation] == state.Fault && !slices.ContainsFunc(routes, func(rev *record.Revision) bool { return state.Entry.exposes(rev.Route) })
	}
	want := map[string]string{}
	for _, w := range state.Wishes {
		i := slices.IndexFunc(routes, func(rev *record.Revision) bool { return reflect.DeepEqual(rev.Route, w.Route) })
		if i < 0 {
			return false
		}
		url, known := urlOf(routes[i])
		maps.Copy(want, w.answersOn(service, url, known))
	}
	return len(routes) == len(state.Wishes) && service.Labels[kube.WaitingLabel] == "" && len(patchFor(service, want, true)) == 0
}

func (d *Door) overdueServices(ctx context.Context, t *settings.Tenant, scope string, written map[types.NamespacedName][]*record.Revision) ([]sweep.Object, error) {
	services, err := d.Store.ForeignServices(ctx, scope)
	urlOf := func(rev *record.Revision) (string, bool) { return d.Settings.URL(ctx, rev) }
	services = slices.DeleteFunc(services, func(s *corev1.Service) bool {
		return !t.InScope(scope, s.Namespace) || settled(t, s, written[types.NamespacedName{Namespace: s.Namespace, Name: s.Name}], urlOf)
	})
	// The right to answer a Service is how the operator turns annotations on.
	if len(services) == 0 || apierrors.IsForbidden(d.Store.MayAnnotate(ctx, services[0])) {
		return nil, err
	}
	var overdue []sweep.Object
	for _, service := range services {
		overdue = append(overdue, sweep.Object{Kind: kube.Services.Kind, Namespace: service.Namespace, Name: service.Name})
	}
	return overdue, err
}
