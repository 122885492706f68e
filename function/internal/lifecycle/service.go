package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
)

// serviceState is what a Service asks for, or why that cannot be had.
type serviceState struct {
	Wishes []wish
	Fault  string
}

func stateOf(req routing.Request, service *corev1.Service) serviceState {
	all, err := wishes(req.Tenant, service)
	if err != nil {
		return serviceState{Fault: err.Error()}
	}
	return serviceState{Wishes: all}
}

func (s serviceState) wants(r route.Route) bool {
	return slices.ContainsFunc(s.Wishes, func(w wish) bool { return w.Route.Identity() == r.Identity() })
}

func (d Door) serviceChanged(ctx context.Context, req routing.Request, s subject) error {
	// The collector may have taken a deleted Service's routes, and then only the event knows what they were.
	var last corev1.Service
	_ = json.Unmarshal(s.object, &last)
	last.Namespace, last.Name, last.DeletionTimestamp = s.Namespace, s.Name, nil
	return d.followService(ctx, req, &last, &route.SweepReport{})
}

// followService makes a Service's routes what it asks for now. last is the Service as last seen.
func (d Door) followService(ctx context.Context, req routing.Request, last *corev1.Service, done *route.SweepReport) error {
	req.Origin, req.Source = route.OriginService, last.Name
	var service *corev1.Service
	read := func() (state serviceState, err error) {
		service, err = d.Kube.Service(ctx, last.Namespace, last.Name)
		return stateOf(req, service), err
	}
	return follow(read, func(state serviceState) error {
		req := req
		if state.Fault != "" { // a typing mistake leaves the routes as they are
			return d.answer(ctx, service, map[string]string{errorAnnotation: state.Fault}, false)
		}
		stale, err := d.Routing.FromSource(ctx, req, last.Namespace)
		if service == nil && len(stale) == 0 {
			for _, w := range stateOf(req, last).Wishes {
				stale = append(stale, w.Route)
			}
			req.Cause.Key = "service " + string(last.UID)
		}
		for _, r := range slices.DeleteFunc(stale, state.wants) {
			err = cmp.Or(err, d.retract(ctx, req, r, done))
		}
		if err != nil || service == nil {
			return err
		}
		return d.grant(ctx, req, service, state.Wishes, done)
	})
}

// grant adds the routes, and writes back the URLs of those that are live.
func (d Door) grant(ctx context.Context, req routing.Request, service *corev1.Service, all []wish, done *route.SweepReport) error {
	answers := map[string]string{}
	for _, w := range all {
		result, err := d.add(ctx, req, w.Route, done)
		switch {
		case err == nil:
			url := result.Status.URL
			// A bare path only means that the address could not be read just now.
			if old := service.Annotations[urlAnnotation+w.Port]; strings.HasPrefix(url, "/") && strings.HasSuffix(old, url) {
				url = old
			}
			maps.Copy(answers, w.answers(url))
		case route.AsProblem(err).Lasting() && !route.Is(err, route.Superseded):
			answers[errorAnnotation] = "port " + w.Port + ": " + err.Error()
		default:
			return cmp.Or(err, d.answer(ctx, service, answers, false))
		}
	}
	return d.answer(ctx, service, answers, true)
}

// answer writes annotations that differ, and with whole set removes earlier
// answers. Writing nothing when nothing differs ends the chain of update events.
func (d Door) answer(ctx context.Context, service *corev1.Service, answers map[string]string, whole bool) error {
	patch := map[string]*string{}
	for key := range service.Annotations {
		if _, kept := answers[key]; whole && !kept && isAnswer(service, key) {
			patch[key] = nil
		}
	}
	for key, value := range answers {
		if service.Annotations[key] != value {
			patch[key] = &value
		}
	}
	if len(patch) == 0 {
		return nil
	}
	return d.Kube.Annotate(ctx, service, patch)
}

// settled reports whether a Service's routes and annotations are what it asks for.
func settled(req routing.Request, service *corev1.Service, routes []route.Route) bool {
	state := stateOf(req, service)
	if state.Fault != "" || service.Annotations[errorAnnotation] != "" {
		return service.Annotations[errorAnnotation] == state.Fault
	}
	answered := 0
	for key := range service.Annotations {
		if key != sparkAnswer && isAnswer(service, key) {
			answered++
		}
	}
	return len(routes) == len(state.Wishes) && answered == len(routes) && !slices.ContainsFunc(state.Wishes, func(w wish) bool {
		written := slices.ContainsFunc(routes, func(r route.Route) bool { return reflect.DeepEqual(r, w.Route) })
		return !written || service.Annotations[urlAnnotation+w.Port] == "" || (w.SparkUI && !isAnswer(service, sparkAnswer))
	})
}

func (d Door) serviceChores(ctx context.Context, req routing.Request, namespace string, written map[string][]route.Route) ([]routing.Chore, error) {
	services, err := d.Kube.ForeignServices(ctx, namespace)
	services = slices.DeleteFunc(services, func(s *corev1.Service) bool { return settled(req, s, written[s.Name]) })
	// The right to answer a Service is how the operator turns annotations on.
	if len(services) == 0 || apierrors.IsForbidden(d.Kube.MayAnnotate(ctx, services[0])) {
		return nil, err
	}
	var chores []routing.Chore
	for _, service := range services {
		chores = append(chores, routing.Chore{Subject: "Service " + service.Name, Do: func(ctx context.Context, done *route.SweepReport) error {
			return d.followService(ctx, req, service, done)
		}})
	}
	return chores, err
}
