// Package routing is the one operation behind every front door, and its twin:
//
//	authorize -> write objects -> confirm on every replica -> emit
package routing

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/metrics"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// Service adds, deletes and reads routes. It keeps no state that matters.
type Service struct {
	kube     *kube.Client
	settings *settings.Settings
	metrics  *metrics.Metrics
	classes  map[string]*class
}

// class is a class with the means to ask its Traefik.
type class struct {
	*settings.Class
	fleet   *traefik.Fleet
	address address
}

// New returns the service for the given settings. It makes no call.
func New(client *kube.Client, s *settings.Settings, m *metrics.Metrics) *Service {
	service := &Service{kube: client, settings: s, metrics: m, classes: map[string]*class{}}
	for name, c := range s.Classes {
		service.classes[name] = &class{Class: c, fleet: NewFleet(client, c)}
	}
	return service
}

// edge returns what a class adds to objects, which is nothing if it is no longer configured.
func (s *Service) edge(class string) kube.Edge {
	if c := s.classes[class]; c != nil {
		return c.Edge
	}
	return kube.Edge{}
}

// NewFleet returns the Traefik replicas of a class.
func NewFleet(client *kube.Client, c *settings.Class) *traefik.Fleet {
	return traefik.NewFleet(func(ctx context.Context) ([]traefik.Replica, error) {
		if c.ServiceName != "" {
			return client.Replicas(ctx, c.ServiceNamespace, c.ServiceName, c.APIPort)
		}
		replicas := make([]traefik.Replica, len(c.APIs))
		for i, api := range c.APIs {
			replicas[i].API = api
		}
		return replicas, nil
	})
}

// Request says who asks, and through which door.
type Request struct {
	Tenant *settings.Tenant
	Origin route.Origin
	// Source is what the door knows the route by.
	Source string
	Cause  events.Cause
	// Event is set for a request event, which always stamps the record, and
	// whose delete leaves a marker.
	Event bool
	// Time is that event's place in the order of events. Zero counts as now.
	Time time.Time
	// Reply keeps the outcome from the sink, as it goes back in the response.
	Reply bool
	// Lenient is for a caller that cannot bear a wait or a refusal. A route to a
	// Service without endpoints is stored as pending, and a delete need not be
	// confirmed. Neither emits an event.
	Lenient bool
	// Modest keeps the request from replacing a route that it did not add itself.
	Modest bool
}

// added reports whether a revision came through the request's door, from its source.
func (req Request) added(rev *kube.Revision) bool {
	return rev.Origin == req.Origin && rev.Source == req.Source
}

// Outcome is what came of a request. With an error, it holds what is known.
type Outcome struct {
	Result route.Result
	// Existed tells whether the route was there before.
	Existed bool
	Event   *event.Event
}

// Authorize checks that a tenant may use a route's namespace and class, where it names them.
func Authorize(t *settings.Tenant, namespace, class string) error {
	if namespace != "" && !slices.Contains(t.Namespaces, namespace) {
		return route.Forbidden.Errorf("namespace %s is not open to this caller, who may use %s", route.Quote(namespace), strings.Join(t.Namespaces, ", "))
	}
	if class != "" && !slices.Contains(t.Classes, class) {
		return route.Forbidden.Errorf("class %s is not open to this caller, who may use %s", route.Quote(class), strings.Join(t.Classes, ", "))
	}
	return nil
}

// beforeAnswer returns a context that ends a little before ctx, so that a wait
// that runs out leaves time to tidy up, emit and answer.
func beforeAnswer(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline.Add(-min(time.Until(deadline)/8, time.Second)))
}

// emit makes the event for an outcome, and sends it unless it is to be the reply.
func (s *Service) emit(ctx context.Context, req Request, eventType string, out Outcome) (Outcome, error) {
	e := s.settings.Author.Outcome(eventType, req.Tenant.Name, out.Result, req.Cause)
	out.Event = &e
	return out, s.send(ctx, req, e)
}

// Refuse makes the route.failed for a request event, and sends it unless it is
// to be the reply or the caller is unknown.
func (s *Service) Refuse(ctx context.Context, req Request, about route.Result, problem *route.Problem) (event.Event, error) {
	about.Status.Origin = req.Origin
	if req.Tenant == nil {
		return s.settings.Author.Failure(problem, "", about, req.Cause), nil
	}
	if about.Class == "" {
		about.Class, about.Namespace = req.Tenant.Classes[0], req.Tenant.Namespaces[0]
	}
	e := s.settings.Author.Failure(problem, req.Tenant.Name, about, req.Cause)
	return e, s.send(ctx, req, e)
}

func (s *Service) send(ctx context.Context, req Request, e event.Event) error {
	if req.Reply || req.Tenant.Sink == nil {
		return nil
	}
	defer s.metrics.Time(metrics.Emit)()
	if err := req.Tenant.Sink.Send(ctx, e); err != nil {
		return route.Unavailable.Errorf("%w; send the request again to emit it", err)
	}
	return nil
}
