// Package released uses each Go name that the last release's manual and its examples show.
// It lies in testdata so that no tool renames them here too.
package released

import (
	"context"
	"net/http"

	"github.com/liveroute/liveroute"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/client"
)

// Knative's function runtime skips a method with another signature in silence.
var _ interface {
	Handle(http.ResponseWriter, *http.Request)
	Start(context.Context, map[string]string) error
	Stop(context.Context) error
	Ready(context.Context) (bool, error)
	Alive(context.Context) (bool, error)
} = liveroute.New()

func connect(url, token string) (*client.Client, error) { return client.New(url, token) }

func add(ctx context.Context, c *client.Client, path, target string) ([]any, error) {
	result, err := c.Add(ctx, route.Route{Path: path, Target: target})
	if problem := route.AsProblem(err); problem.Lasting() {
		return []any{problem.Reason}, err
	}
	return []any{result.Path, result.Status.State}, c.Delete(ctx, route.Ref{ID: result.ID})
}

func preview(ctx context.Context, c *client.Client) ([]any, error) {
	preview, err := c.PreviewAdd(ctx, route.Route{})
	return []any{preview.Action, len(preview.Objects)}, err
}

func batch(ctx context.Context, c *client.Client, path string) ([]any, error) {
	answer, err := c.Batch(ctx, route.Batch{Add: []route.Route{{}}, Delete: []route.Ref{{Path: path}}}, nil)
	return []any{answer.Add[0].Result.Status.State, answer.Add[0].Problem.Reason, answer.Delete[0].Action}, err
}

func page(ctx context.Context, c *client.Client, limit int, from string) ([]route.Result, string, error) {
	listing, err := c.Page(ctx, route.Ref{}, limit, from)
	return listing.Routes, listing.Continue, err
}
