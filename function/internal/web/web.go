// Package web is what all front doors share: admission, authentication, the
// deadline, problem responses, and the one log line of a request.
package web

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// Call is one request on its way through a front door.
type Call struct {
	*http.Request
	Response http.ResponseWriter
	// Tenant is nil until the caller is known.
	Tenant *settings.Tenant
	// Door names the front door in the log.
	Door string
	// Cause starts with the request's trace headers.
	Cause events.Cause

	status  int
	problem *route.Problem
	fields  []zap.Field
}

// Handler serves a call. An error that it returns becomes a problem response.
type Handler func(context.Context, *Call) error

// Gate lets calls through to the front doors.
type Gate struct {
	settings *settings.Settings
	kube     *kube.Client
	log      *zap.Logger
	open     chan struct{} // holds one item for each open request
}

// NewGate returns the gate for the given settings.
func NewGate(client *kube.Client, s *settings.Settings, log *zap.Logger) *Gate {
	return &Gate{settings: s, kube: client, log: log, open: make(chan struct{}, s.MaxRequests)}
}

// Guard returns a handler that serves only callers with a credential.
func (g *Gate) Guard(door string, serve Handler) http.Handler {
	return g.Admit(door, func(ctx context.Context, call *Call) error {
		if err := g.Authenticate(ctx, call); err != nil {
			return err
		}
		return serve(ctx, call)
	})
}

// Admit returns a handler that leaves authentication to serve.
func (g *Gate) Admit(door string, serve Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		call := &Call{Request: r, Response: w, Door: door, Cause: events.CauseOf(r.Header, nil)}
		if err := g.run(call, serve); err != nil {
			call.Fail(route.AsProblem(err))
			_ = call.write(call.problem.Status, "application/problem+json", call.problem)
		}
		g.record(call, time.Since(start))
	})
}

func (g *Gate) run(call *Call, serve Handler) error {
	select {
	case g.open <- struct{}{}:
		defer func() { <-g.open }()
	default:
		return route.Unavailable.Errorf("this instance already has %d open requests (LIVEROUTE_MAX_REQUESTS); try again", cap(g.open))
	}
	// These also replace the fixed 30 s of Knative's function runtime.
	deadline, conn := time.Now().Add(g.settings.Timeout), http.NewResponseController(call.Response)
	_ = conn.SetReadDeadline(deadline.Add(time.Second))
	_ = conn.SetWriteDeadline(deadline.Add(5 * time.Second))
	ctx, cancel := context.WithDeadline(call.Context(), deadline)
	defer cancel()
	return serve(ctx, call)
}

// statusHungUp is logged for a caller that left before the answer.
const statusHungUp = 499

// record leaves out the query, which may hold a token, and the body, which holds the caller's data.
func (g *Gate) record(call *Call, took time.Duration) {
	if call.problem != nil && errors.Is(call.Context().Err(), context.Canceled) {
		call.status = statusHungUp
	}
	path := call.URL.EscapedPath()
	call.Note("path", path[:min(len(path), 256)])
	call.Note("trace_id", call.Cause.TraceID())
	if call.Tenant != nil {
		call.Note("tenant", call.Tenant.Name)
	}
	level := zap.InfoLevel
	if call.problem != nil {
		call.Note("reason", string(call.problem.Reason))
		call.Note("detail", call.problem.Detail)
		if !call.problem.Lasting() && call.status != statusHungUp {
			level = zap.WarnLevel
		}
	}
	g.log.Log(level, "request", append(call.fields,
		zap.String("door", call.Door), zap.String("method", call.Method), zap.Int("status", call.status),
		zap.Float64("ms", float64(took.Microseconds())/1000))...)
}

// Note adds a field to the call's log line, unless it is empty.
func (c *Call) Note(key, value string) {
	if value != "" {
		c.fields = append(c.fields, zap.String(key, value))
	}
}

// NoteRoute names a route in the call's log line.
func (c *Call) NoteRoute(r route.Result) {
	c.Note("id", r.ID)
	c.Note("route", r.Identity().String())
	c.Note("revision", r.Status.Revision)
}

// Fail notes a problem for the log, and sets the headers that go with it.
func (c *Call) Fail(p *route.Problem) {
	c.problem = p
	if !p.Lasting() {
		c.Response.Header().Set("Retry-After", "1")
	}
	if p.Reason == route.Unauthenticated {
		c.Response.Header().Set("WWW-Authenticate", "Bearer")
	}
}

// OnlyMethods returns the problem for a call with another method than those allowed.
func (c *Call) OnlyMethods(allowed ...string) error {
	c.Response.Header().Set("Allow", strings.Join(allowed, ", "))
	problem := route.Invalid.Errorf("this path takes only %s", strings.Join(allowed, ", "))
	problem.Status, problem.Title = http.StatusMethodNotAllowed, http.StatusText(http.StatusMethodNotAllowed)
	return problem
}

// ReadBody returns the request's body, within the limit.
func (c *Call) ReadBody() ([]byte, error) {
	tooLarge := route.TooLarge.Errorf("the body is larger than %d MiB", route.MaxBody>>20)
	if c.ContentLength > route.MaxBody {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.Response, c.Body, route.MaxBody))
	if over := new(http.MaxBytesError); errors.As(err, &over) {
		return nil, tooLarge
	}
	if err != nil {
		return nil, route.Unavailable.Errorf("the body did not arrive whole; send it again")
	}
	return body, nil
}

// JSON answers with a value.
func (c *Call) JSON(status int, v any) error { return c.write(status, "application/json", v) }

func (c *Call) write(status int, contentType string, v any) error {
	body, err := route.Marshal(v)
	if err != nil {
		return err
	}
	c.Response.Header().Set("Content-Type", contentType)
	return c.Answer(status, append(body, '\n'))
}

// Answer sends the status and the body, which may be nil. It returns nil, as
// nothing more can be said to a caller that is gone.
func (c *Call) Answer(status int, body []byte) error {
	c.status = status
	if body != nil {
		c.Response.Header().Set("Content-Length", strconv.Itoa(len(body)))
		c.Response.Header().Set("X-Content-Type-Options", "nosniff")
	}
	c.Response.WriteHeader(status)
	_, _ = c.Response.Write(body)
	return nil
}
