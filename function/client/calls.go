package client

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"github.com/liveroute/liveroute/events/route"
)

// query drops the empty values, which the API refuses.
func query(values map[string]string) url.Values {
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	q := url.Values{}
	for name, value := range values {
		q.Set(name, value)
	}
	return q
}

func refQuery(ref route.Ref) url.Values {
	q := query(map[string]string{
		"id": ref.ID, "host": ref.Host, "path": ref.Path, "protocol": string(ref.Protocol), "namespace": ref.Namespace, "class": ref.Class,
	})
	if ref.Port != 0 {
		q.Set("port", strconv.Itoa(ref.Port))
	}
	return q
}

func dry(q url.Values) url.Values {
	q.Set("dryRun", "true")
	return q
}

// toSend spells out an empty path, so that the function refuses it and does not take it for the root's.
func toSend(r route.Route) any {
	return struct {
		route.Route
		Path   string           `json:"path"`
		Status route.Provenance `json:"status,omitzero"`
	}{r, r.Path, r.Earlier}
}

// Add adds or replaces a route. If it succeeds, every replica of the proxy serves the route.
func (c *Client) Add(ctx context.Context, r route.Route) (route.Result, error) {
	result, err := call[route.Result](ctx, c, http.MethodPost, "/v1/routes", nil, toSend(r))
	if err == nil && result.Status.State != route.Ready {
		err = fmt.Errorf("%s answered without a ready route, and not as liveroute does", c.url)
	}
	return result, err
}

// PreviewAdd returns what Add would write, or its refusal.
func (c *Client) PreviewAdd(ctx context.Context, r route.Route) (route.Preview, error) {
	return call[route.Preview](ctx, c, http.MethodPost, "/v1/routes", dry(url.Values{}), toSend(r))
}

// Get returns a route with its state as the proxy gives it now.
func (c *Client) Get(ctx context.Context, id string) (route.Result, error) {
	return call[route.Result](ctx, c, http.MethodGet, "/v1/routes/"+url.PathEscape(id), nil, nil)
}

// List returns the routes that match every field set in filter.
func (c *Client) List(ctx context.Context, filter route.Ref) (route.Listing, error) {
	return call[route.Listing](ctx, c, http.MethodGet, "/v1/routes", refQuery(filter), nil)
}

// Page is List for at most limit routes. The listing's Continue, unless it is empty, is the from of the next page.
func (c *Client) Page(ctx context.Context, filter route.Ref, limit int, from string) (route.Listing, error) {
	q := refQuery(filter)
	if q.Set("limit", strconv.Itoa(limit)); from != "" {
		q.Set("continue", from)
	}
	return call[route.Listing](ctx, c, http.MethodGet, "/v1/routes", q, nil)
}

// Survey is List, with each route's state as Get would give it. One that there was no time for has none.
func (c *Client) Survey(ctx context.Context, filter route.Ref) (route.Listing, error) {
	q := refQuery(filter)
	q.Set("check", "true")
	return call[route.Listing](ctx, c, http.MethodGet, "/v1/routes", q, nil)
}

// Delete deletes a route. If it succeeds, no replica serves the route, which may have been absent.
func (c *Client) Delete(ctx context.Context, ref route.Ref) error {
	_, err := call[nothing](ctx, c, http.MethodDelete, "/v1/routes", refQuery(ref), nil)
	return err
}

// PreviewDelete returns what Delete would remove, or its refusal.
func (c *Client) PreviewDelete(ctx context.Context, ref route.Ref) (route.Preview, error) {
	return call[route.Preview](ctx, c, http.MethodDelete, "/v1/routes", dry(refQuery(ref)), nil)
}

// PreviewAddForHub returns what an entry of a Batch's AddForHub would write, or its refusal.
func (c *Client) PreviewAddForHub(ctx context.Context, key string, entry json.RawMessage) (route.Preview, error) {
	path := (&url.URL{Path: "/api/routes" + key}).EscapedPath()
	return call[route.Preview](ctx, c, http.MethodPost, path, dry(url.Values{}), entry)
}

func claimCall[T any](ctx context.Context, c *Client, method, class, host string, body any) (T, error) {
	return call[T](ctx, c, method, "/v1/claims/"+url.PathEscape(host), query(map[string]string{"class": class}), body)
}

// Reserve keeps a host for the caller, open to other tenants at a depth above 0. The class may be empty.
func (c *Client) Reserve(ctx context.Context, class, host string, depth int) (route.Claim, error) {
	return claimCall[route.Claim](ctx, c, http.MethodPut, class, host, map[string]int{"depth": depth})
}

// Unreserve ends a reservation.
func (c *Client) Unreserve(ctx context.Context, class, host string) error {
	_, err := claimCall[nothing](ctx, c, http.MethodDelete, class, host, nil)
	return err
}

// Claim returns the caller's claim on a host.
func (c *Client) Claim(ctx context.Context, class, host string) (route.Claim, error) {
	return claimCall[route.Claim](ctx, c, http.MethodGet, class, host, nil)
}

// Claims returns the caller's claims, in one class or else in all.
func (c *Client) Claims(ctx context.Context, class string) ([]route.Claim, error) {
	answer, err := call[struct{ Claims []route.Claim }](ctx, c, http.MethodGet, "/v1/claims", query(map[string]string{"class": class}), nil)
	return answer.Claims, err
}

// Sweep asks for a sweep.
func (c *Client) Sweep(ctx context.Context) (route.SweepReport, error) {
	return call[route.SweepReport](ctx, c, http.MethodPost, "/v1/sweep", nil, nil)
}

// Doctor has the function examine its surroundings, and time a trial route.
func (c *Client) Doctor(ctx context.Context) (route.Diagnosis, error) {
	return call[route.Diagnosis](ctx, c, http.MethodPost, "/v1/doctor", nil, nil)
}
