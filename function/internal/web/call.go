package web

import (
	"net/http"
	"strconv"
	"strings"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/function/internal/target"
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
	// budgets are for its body, once its caller is known.
	budgets []*semaphore.Weighted
	// atEnd gives back what it has taken.
	atEnd []func()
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

// NoteAnswers sums up a batch in the call's log line.
func (c *Call) NoteAnswers(answers []route.Answer) {
	failed := 0
	for _, answer := range answers {
		if answer.Problem != nil {
			if failed++; failed == 1 {
				c.Note("detail", answer.Problem.Detail)
			}
		}
	}
	c.fields = append(c.fields, zap.Int("entries", len(answers)), zap.Int("failed", failed))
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
	return route.Invalid.Errorf("this path takes only %s", strings.Join(allowed, ", ")).WithStatus(http.StatusMethodNotAllowed)
}

// RouteRequest returns the request of a caller that speaks of routes in liveroute's own terms.
func (c *Call) RouteRequest() routing.Request {
	return routing.Request{Policy: routing.ForCaller, Tenant: c.Tenant, Origin: route.OriginAPI, Cause: c.Cause}
}

// JSON answers with a value.
func (c *Call) JSON(status int, v any) error { return c.write(status, "application/json", v) }

// Problem answers with a problem.
func (c *Call) Problem(p *route.Problem) error {
	return c.write(p.Status, "application/problem+json", p)
}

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

// Prefers reports whether the request's Prefer header lists a preference.
func (c *Call) Prefers(preference string) bool {
	for listed := range strings.SplitSeq(strings.Join(c.Header.Values("Prefer"), ","), ",") {
		if name, _, _ := strings.Cut(listed, ";"); strings.EqualFold(strings.TrimSpace(name), preference) {
			return true
		}
	}
	return false
}

// Options are what a request that changes a route may have in its query.
type Options struct {
	DryRun bool `json:"dryRun"`
	// Token is read by Authenticate.
	Token string `json:"access_token"`
}

// Options reads the query. An unknown name is refused: it may be a misspelt dry run.
func (c *Call) Options() (o Options, err error) {
	err = route.DecodeQuery(c.URL.RawQuery, &o)
	return o, err
}

// Reply answers with a value on a 200, unless there is an error.
func (c *Call) Reply(v any, err error) error {
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, v)
}

// RestoreHubOrigin gives a route that was read from an earlier result back to its Hub, which lists and deletes only its own.
func RestoreHubOrigin(req routing.Request, r route.Route) routing.Request {
	if r.Earlier.Origin != route.OriginJupyterHub || !target.FromHub(r) {
		return req
	}
	key := route.DecodePath(r.Path)
	if req.Tenant.HubHostRouting {
		key = r.Host + key
	}
	req.Origin, req.Source = route.OriginJupyterHub, "/"+strings.Trim(key, "/")
	return req
}
