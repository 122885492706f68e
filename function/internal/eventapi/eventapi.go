// Package eventapi is the front door for CloudEvents. It answers as a broker
// needs: with an event or with nothing, and with a status that is retried only
// if a retry can help.
package eventapi

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/journal"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/web"
)

// Name is the door's name in logs and metrics.
const Name = "event"

// invokeSource is the default source of `func invoke`.
const invokeSource = "/boson/fn"

// maxAhead bounds how long an event from a wrong clock can block its route's later events.
const maxAhead = 5 * time.Minute

// Door serves the events posted to /.
type Door struct {
	Routing *routing.Service
	Gate    *web.Gate
	Echoes  *web.Echoes
	// Lifecycle acts on an ApiServerSource's event.
	Lifecycle func(context.Context, routing.Request, *event.Event) error
}

// Serve authenticates the call and acts on its event.
func (d Door) Serve(ctx context.Context, call *web.Call) error {
	ctx, err := d.Gate.Authenticate(ctx, call)
	if err != nil {
		d.Echoes.Arrived(call.Header.Get("Ce-Id"), err)
		return d.reject(ctx, call, err)
	}
	e, err := read(ctx, call)
	if err != nil {
		return d.reject(ctx, call, err)
	}
	change := call.Cause.Change
	change.ClaimedSource = fmt.Sprintf("%.200s", e.Source())
	call.Cause = events.CauseOf(call.Header, e)
	call.Cause.Change = change
	call.Note("event_type", e.Type())
	call.Note("event_id", e.ID())
	reply := call.Prefers("reply") // the broker then takes the outcome from the response
	req := call.RouteRequest()
	req.NoSink = reply

	if web.IsEcho(e) {
		d.Echoes.Arrived(e.ID(), nil)
		if next, ok := web.EchoReply(e); ok && reply {
			return answer(call, http.StatusOK, next)
		}
		return call.Answer(http.StatusNoContent, nil)
	}
	if strings.HasPrefix(e.Type(), events.TypeAPIServer) {
		call.Door = "lifecycle"
		if err := d.Lifecycle(ctx, routing.Request{Tenant: req.Tenant, Cause: req.Cause}, e); err != nil {
			return d.reject(ctx, call, err)
		}
		return call.Answer(http.StatusNoContent, nil)
	}
	var out routing.Outcome
	switch e.Type() {
	case events.TypeAdd, events.TypeInvoke, events.TypeDelete:
		out, err = d.request(ctx, req, e)
	case events.TypeReady, events.TypeLost, events.TypeDeleted, events.TypeFailed:
		return call.Answer(http.StatusNoContent, nil) // answering our own would make a loop
	default:
		return d.reject(ctx, call, route.Invalid.Errorf("unknown event type %s; the known ones are %s, %s, %s and %s*",
			route.Quote(e.Type()), events.TypeAdd, events.TypeDelete, events.TypeInvoke, events.TypeAPIServer))
	}
	call.NoteRoute(out.Result)
	if err != nil {
		return d.fail(ctx, call, req, out.Result, err, reply)
	}
	return answer(call, http.StatusOK, *out.Event)
}

func read(ctx context.Context, call *web.Call) (*event.Event, error) {
	options, err := call.Options()
	if err != nil {
		return nil, err
	}
	if options.DryRun {
		return nil, route.Invalid.Errorf("an event cannot be a dry run; post its data as plain JSON")
	}
	body, err := call.ReadBody(ctx)
	// Only an event that holds a Kubernetes object may be larger than a route, so no other is worth parsing.
	if err == nil && events.Structured(call.Header) && !bytes.Contains(body, []byte(events.TypeAPIServer)) {
		err = route.CheckSize(body)
	}
	if err != nil {
		return nil, err
	}
	return events.Read(call.Header, body)
}

func (d Door) request(ctx context.Context, req routing.Request, e *event.Event) (routing.Outcome, error) {
	req.Policy, req.EventTime = routing.ForEvent, events.TimeOf(*e)
	switch age := time.Since(req.EventTime); {
	case age < -maxAhead:
		return routing.Outcome{}, route.Invalid.Errorf("the event's time is more than %s ahead; correct the sender's clock", maxAhead)
	case age > journal.Memory && !req.EventTime.IsZero():
		return routing.Outcome{}, route.Invalid.Errorf("the event is too old to be ordered, since newer requests are remembered only for %s; send a new one if it should still apply", journal.Memory)
	}
	if e.Type() == events.TypeDelete {
		ref, err := route.ParseRef(e.Data())
		if err != nil {
			return routing.Outcome{}, err
		}
		return d.Routing.Delete(ctx, req, ref)
	}
	r, err := route.Parse(e.Data())
	if err != nil {
		return routing.Outcome{}, err
	}
	return d.Routing.Add(ctx, web.RestoreHubOrigin(req, r), r)
}

// reject answers what is no request for a route. Its route.failed is only for
// the sender to read: it goes neither to the sink nor on a 200, so a broker
// dead-letters what a misconfigured Trigger sends.
func (d Door) reject(ctx context.Context, call *web.Call, err error) error {
	req := routing.Request{Tenant: call.Tenant, Origin: route.OriginAPI, Cause: call.Cause, NoSink: true}
	return d.fail(ctx, call, req, route.Result{}, err, false)
}

// fail answers with route.failed, on a 200 if the broker is to route it. A passing fault stays an error.
func (d Door) fail(ctx context.Context, call *web.Call, req routing.Request, about route.Result, err error, routed bool) error {
	problem := route.AsProblem(err)
	if !problem.Lasting() {
		return problem
	}
	e, err := d.Routing.Refuse(ctx, req, about, problem)
	if err != nil {
		return err
	}
	call.Fail(problem)
	status := problem.Status
	switch {
	case routed:
		status = http.StatusOK
	case status == http.StatusNotFound || status == http.StatusConflict: // brokers retry these
		status = http.StatusBadRequest
	}
	return answer(call, status, e)
}

// Explain answers a passing fault. `func invoke` prints nothing but events, so it gets the problem as one.
func (d Door) Explain(call *web.Call, problem *route.Problem) error {
	if call.Header.Get("Ce-Type") != events.TypeInvoke && call.Header.Get("Ce-Source") != invokeSource {
		return call.Problem(problem)
	}
	return answer(call, problem.Status, d.Routing.Settings.Author.Failure(problem, "", route.Result{}, call.Cause))
}

func answer(call *web.Call, status int, e event.Event) error {
	header, err := call.Cause.Header(e)
	if err != nil {
		return err
	}
	maps.Copy(call.Response.Header(), header)
	return call.Answer(status, e.Data())
}

// Handshake consents to a sender's webhook validation request. The sender still needs a credential.
func Handshake(_ context.Context, call *web.Call) error {
	header := call.Response.Header()
	header.Set("Allow", "OPTIONS, POST")
	if origin := call.Header.Get("WebHook-Request-Origin"); origin != "" {
		header.Set("WebHook-Allowed-Origin", origin)
		header.Set("WebHook-Allowed-Rate", "*")
	}
	return call.Answer(http.StatusOK, nil)
}
