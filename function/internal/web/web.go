// Package web is what all front doors share: admission, authentication, the
// deadline, problem responses, and the one log line of a request.
package web

import (
	"context"
	"errors"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/metrics"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// Handler serves a call. An error that it returns becomes a problem response.
type Handler func(context.Context, *Call) error

// Gate lets calls through to the front doors.
type Gate struct {
	settings *settings.Settings
	log      *zap.Logger
	metrics  *metrics.Metrics
	slots    *slots
	reviewer *reviewer
}

// NewGate returns the gate for the given settings.
func NewGate(client *kube.Client, s *settings.Settings, log *zap.Logger, m *metrics.Metrics) *Gate {
	return &Gate{
		settings: s, log: log, metrics: m, slots: newSlots(s),
		reviewer: newReviewer(client, s.Audience, 4*s.MaxRequests),
	}
}

// WrapAuthenticated returns a handler that serves only callers with a credential.
func (g *Gate) WrapAuthenticated(door string, serve Handler) http.Handler {
	return g.Wrap(door, func(ctx context.Context, call *Call) error {
		ctx, err := g.Authenticate(ctx, call)
		if err != nil {
			return err
		}
		return serve(ctx, call)
	})
}

// Wrap returns a handler that leaves authentication to serve.
func (g *Gate) Wrap(door string, serve Handler) http.Handler {
	return g.WrapExplaining(door, serve, (*Call).Problem)
}

// WrapExplaining is Wrap for a door that has its own way to answer with a problem.
func (g *Gate) WrapExplaining(door string, serve Handler, explain func(*Call, *route.Problem) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		call := &Call{Request: r, Response: w, Door: door, Cause: events.CauseOf(r.Header, nil)}
		err := g.run(call, serve)
		answered := call.status != 0
		if err != nil {
			if call.Fail(route.AsProblem(err)); !answered {
				_ = explain(call, call.problem)
			}
		}
		if g.record(call, time.Since(start)); err != nil && answered {
			panic(http.ErrAbortHandler) // net/http's way to break off an answer
		}
	})
}

func (g *Gate) run(call *Call, serve Handler) error {
	defer func() {
		for _, giveBack := range call.atEnd {
			giveBack()
		}
	}()
	// These also replace the fixed 30 s of Knative's function runtime.
	deadline, conn := time.Now().Add(g.settings.Timeout), http.NewResponseController(call.Response)
	_ = conn.SetReadDeadline(deadline.Add(time.Second))
	_ = conn.SetWriteDeadline(deadline.Add(5 * time.Second))
	ctx, cancel := context.WithDeadline(call.Context(), deadline)
	defer cancel()
	defer func() {
		if call.budgets == nil { // a body that was not let in gets no time to trickle
			_ = conn.SetReadDeadline(time.Now().Add(time.Second))
		}
	}()
	lines := 0
	for _, values := range call.Header {
		lines += len(values)
	}
	if lines > maxHeaderLines {
		return route.TooLarge.Errorf("the header has more than %d lines", maxHeaderLines)
	}
	return serve(ctx, call)
}

// maxHeaderLines keeps an open request from holding many times its header's size.
const maxHeaderLines = 500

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
	call.Note("caller", call.Cause.Change.ChangedBy)
	call.Note("credential", call.Cause.Change.Credential)
	call.Note("claimed_source", call.Cause.Change.ClaimedSource)
	if call.Tenant != nil {
		call.Note("tenant", call.Tenant.Name)
	}
	level, outcome := zap.InfoLevel, "ok"
	if call.problem != nil {
		outcome = string(call.problem.Reason)
		call.Note("reason", string(call.problem.Reason))
		call.Note("detail", call.problem.Detail)
		if !call.problem.Lasting() && call.status != statusHungUp {
			level = zap.WarnLevel
		}
	}
	if call.status == statusHungUp {
		outcome = "HungUp"
	}
	g.metrics.Count(call.Door, outcome)
	g.log.Log(level, "request", append(call.fields,
		zap.String("door", call.Door), zap.String("method", call.Method), zap.Int("status", call.status),
		zap.Float64("ms", float64(took.Microseconds())/1000))...)
}
