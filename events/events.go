// Package events is liveroute's CloudEvents contract: the event types, how
// they travel over HTTP, and sending them to a sink.
package events

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/cloudevents/sdk-go/v2/types"

	"github.com/liveroute/liveroute/events/route"
)

// The types of the events that liveroute takes.
const (
	TypeAdd    = "route.request.add"
	TypeDelete = "route.request.delete"
	// TypeInvoke is the default type of `kn func invoke`. It adds a route.
	TypeInvoke = "boson.fn"
	// TypeEcho is what the doctor sends through a broker, to see it come back as a request would.
	TypeEcho = "route.request.echo"
	// TypeAPIServer begins the types of an ApiServerSource's events.
	TypeAPIServer = "dev.knative.apiserver."
)

// The types of the events that liveroute emits.
const (
	TypeReady   = "route.ready"
	TypeLost    = "route.lost"
	TypeDeleted = "route.deleted"
	TypeFailed  = "route.failed"
)

// The extension attributes of the events that liveroute emits.
const (
	CausationID    = "causationid"
	CorrelationID  = "correlationid"
	TraceParent    = "traceparent"
	TraceState     = "tracestate"
	RouteTenant    = "routetenant"
	RouteClass     = "routeclass"
	RouteNamespace = "routenamespace"
	RouteOrigin    = "routeorigin"
)

// Cause is what an outcome repeats of the request that led to it.
type Cause struct {
	// ID is the request's, if that was an event.
	ID string
	// Key is the same for every repeat of a request, and so then is the id of
	// its outcome. Without one, the route's revision takes its place.
	Key           string
	CorrelationID string
	TraceParent   string
	TraceState    string
	// Change is the caller, and the time of its request.
	Change route.Change

	spelling spelling
}

// CauseOf returns the cause that a request is, but for its Change. Its event may be nil.
func CauseOf(header http.Header, e *event.Event) Cause {
	c := Cause{TraceParent: header.Get(TraceParent), TraceState: header.Get(TraceState)}
	if e == nil {
		return c
	}
	c.ID, c.Key, c.CorrelationID = e.ID(), keyOf(e), Extension(*e, CorrelationID)
	c.spelling = spellingOf(header, c)
	// The attribute names the trace in which the event began; the header, only this hop.
	if parent := Extension(*e, TraceParent); parent != "" {
		c.TraceParent, c.TraceState = parent, Extension(*e, TraceState)
	}
	return c
}

// keyOf takes in an event's data, since people who send events by hand use one id for many.
func keyOf(e *event.Event) string {
	var compact bytes.Buffer
	data := e.Data()
	if len(data) <= route.MaxContent && json.Compact(&compact, data) == nil { // a broker may respell it
		data = compact.Bytes()
	}
	return fmt.Sprintf("%s\x00%s\x00%x", e.Source(), e.ID(), sha256.Sum256(data))
}

// TraceID returns the id of the caller's trace, or nothing.
func (c Cause) TraceID() string {
	if parts := strings.Split(c.TraceParent, "-"); len(parts) >= 4 && len(parts[1]) == 32 {
		return parts[1]
	}
	return ""
}

// TimeOf returns an event's time or else, since a broker may deliver it much later, when it reached one. That may be zero.
func TimeOf(e event.Event) time.Time {
	arrival, _ := types.ToTime(e.Extensions()["knativearrivaltime"])
	return cmp.Or(e.Time(), arrival)
}

// Extension returns an event's extension attribute as text, or nothing.
func Extension(e event.Event, name string) string {
	text, _ := types.Format(e.Extensions()[name])
	return text
}

// Author makes the events of one deployment of the function.
type Author struct {
	Source string
	// Overrides are set on every event, as K_CE_OVERRIDES asks.
	Overrides map[string]string
}

// Outcome returns a route.ready, route.lost or route.deleted. One of another turn has another id.
func (a Author) Outcome(eventType, tenant string, result route.Result, cause Cause, turn int) event.Event {
	return a.event(eventType, fmt.Sprint(cmp.Or(cause.Key, result.Status.Revision, rand.Text()), " ", turn), tenant, result, cause, result)
}

// Failure returns the route.failed for a refused request. about holds what is known of its route.
func (a Author) Failure(problem *route.Problem, tenant string, about route.Result, cause Cause) event.Event {
	return a.event(TypeFailed, cmp.Or(cause.Key, rand.Text())+string(problem.Reason), tenant, about, cause, problem)
}

func (a Author) event(eventType, key, tenant string, about route.Result, cause Cause, data any) event.Event {
	sum := sha256.Sum256([]byte(strings.Join([]string{eventType, tenant, about.ID, key}, "\x00")))
	e := event.New()
	e.SetID(hex.EncodeToString(sum[:16]))
	e.SetType(eventType)
	e.SetSource(a.Source)
	e.SetSubject(about.ID)
	e.SetTime(time.Now())
	for name, value := range map[string]string{
		CausationID:    cause.ID,
		CorrelationID:  cause.CorrelationID,
		TraceParent:    cause.TraceParent,
		TraceState:     cause.TraceState,
		RouteTenant:    tenant,
		RouteClass:     about.Class,
		RouteNamespace: about.Namespace,
		RouteOrigin:    string(about.Status.Origin),
	} {
		if value != "" {
			e.SetExtension(name, value)
		}
	}
	for name, value := range a.Overrides {
		e.SetExtension(name, value)
	}
	e.SetDataContentType(event.ApplicationJSON)
	e.DataEncoded, _ = route.Marshal(data) // results and problems always encode
	return e
}
