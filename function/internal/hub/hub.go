// Package hub is the front door for a stock JupyterHub: the REST API of
// configurable-http-proxy.
//
// The Hub is a touchy caller. It hangs up after 10 s, retries no 4xx, exits if
// one route is refused at its start, and never shows a refusal's text.
package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/notes"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/web"
	"github.com/liveroute/liveroute/kube/record"
)

// Name is the door's name in logs and metrics.
const Name = "jupyterhub"

// Path is where the API is served. A route's key follows it.
const Path = "/api/routes"

// Together these keep an answer within 8 s, which leaves the rest for a cold start.
const (
	workTime = 7 * time.Second
	warnTime = 500 * time.Millisecond // for an Event, and again for a held route
)

// Door serves the API.
type Door struct {
	Routing *routing.Service
	Store   *record.Store
	Held    notes.Held
}

// Serve serves any call at or below Path.
func (d Door) Serve(ctx context.Context, call *web.Call) error {
	ctx, cancel := context.WithTimeout(ctx, workTime)
	defer cancel()
	req := d.request(call, strings.TrimPrefix("/"+strings.TrimLeft(call.URL.Path, "/"), Path))
	key := req.Source
	options, err := call.Options()
	switch {
	case call.Method == http.MethodGet && key == "/":
		return d.list(ctx, call, req)
	case call.Method == http.MethodGet:
		return d.get(ctx, call, req)
	case err != nil:
		return err
	case call.Method == http.MethodPost:
		err = d.add(ctx, call, req, options.DryRun)
	case call.Method == http.MethodDelete && options.DryRun:
		err = call.Reply(d.Routing.PreviewDelete(ctx, req, refOf(req)))
	case call.Method == http.MethodDelete:
		err = d.delete(ctx, call, req)
	default:
		return call.OnlyMethods(http.MethodGet, http.MethodPost, http.MethodDelete)
	}
	if err = inHubsTerms(err); err != nil && !options.DryRun && !route.Is(err, route.NotFound) {
		d.warn(ctx, call, "Route"+string(route.AsProblem(err).Reason), fmt.Sprintf("JupyterHub's %s of route %s failed: %v", call.Method, route.Quote(key), err))
	}
	return err
}

func (d Door) request(call *web.Call, key string) routing.Request {
	source := "/" + strings.Trim(key, "/")
	return routing.Request{Policy: routing.ForHub, Tenant: call.Tenant, Origin: route.OriginJupyterHub, Source: source, Cause: call.Cause}
}

func (d Door) delete(ctx context.Context, call *web.Call, req routing.Request) error {
	out, err := d.Routing.Delete(ctx, req, refOf(req))
	call.NoteRoute(out.Result)
	d.noteHeld(ctx, call, notes.HeldRoute{Key: req.Source})
	// The Hub deletes a route whose add was refused too, and leaves the server running unless that gives 404.
	switch err = despiteSink(call, err); {
	case route.Is(err, route.Invalid) || route.Is(err, route.TooLarge) || (err == nil && !out.Existed):
		return notFound(req)
	case err != nil:
		return err
	}
	return call.Answer(http.StatusNoContent, nil)
}

// despiteSink lets a request succeed whose event the sink did not take. The Hub
// does not listen for it, and the next sweep sends it again.
func despiteSink(call *web.Call, err error) error {
	if errors.Is(err, events.ErrUndelivered) {
		call.Note("undelivered", err.Error())
		return nil
	}
	return err
}

func notFound(req routing.Request) error {
	return route.NotFound.Errorf("the Hub has no route %s", route.Quote(req.Source))
}

func inHubsTerms(err error) error {
	switch {
	case route.Is(err, route.Superseded):
		return route.Unavailable.Errorf("%w", err) // which the Hub retries
	case errors.As(err, new(route.LoopbackError)):
		return route.Invalid.Errorf("%w; set JupyterHub.hub_connect_url (or hub_connect_ip) for the Hub, Spawner.ip for servers, or the service's url, to a pod's IP or a Service", err)
	}
	return err
}

// warn leaves a failure as a Kubernetes Event, where the Hub's operator can read it.
func (d Door) warn(ctx context.Context, call *web.Call, reason, message string) {
	ctx, cancel := forWarning(ctx)
	defer cancel()
	namespace := call.Tenant.Defaults().Namespace // since a refused route has no object
	about := corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Name: namespace, Namespace: namespace}
	if err := d.Store.Warn(ctx, about, reason, message); err != nil {
		call.Note("unreported", err.Error())
	}
}

// forWarning gives the rest of a request's time to telling of its failure, and a little even if there is none left.
func forWarning(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, _ := ctx.Deadline()
	return context.WithTimeout(context.WithoutCancel(ctx), max(time.Until(deadline), warnTime))
}
