// Package client calls liveroute's HTTP API. It retries what a retry can help,
// which is safe because every request can be repeated.
//
// An error from the function is a *route.Problem. route.AsProblem(err).Lasting
// tells a refusal from an outage.
package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/liveroute/liveroute/events/route"
)

// Client calls one deployment of the function. It is safe for concurrent use.
type Client struct {
	url   string
	token string
	http  *retryablehttp.Client
}

// Option changes how a Client calls.
type Option func(*Client)

// WithRetries sets how often a passing fault is retried. The default is 4.
func WithRetries(n int) Option { return func(c *Client) { c.http.RetryMax = n } }

// WithHTTPClient sets the client underneath, for TLS or tracing.
func WithHTTPClient(h *http.Client) Option { return func(c *Client) { c.http.HTTPClient = h } }

// New returns a client for the function at a URL, whose scheme defaults to http. The token may be empty.
func New(functionURL, token string, options ...Option) (*Client, error) {
	functionURL = strings.TrimRight(strings.TrimSpace(functionURL), "/")
	if !strings.Contains(functionURL, "://") {
		functionURL = "http://" + functionURL
	}
	if u, err := url.Parse(functionURL); err != nil || u.Host == "" || u.RawQuery != "" || u.User != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, route.Invalid.Errorf("the function's URL must be like http://host[:port], without a query")
	}
	c := &Client{url: functionURL, token: strings.TrimSpace(token), http: retryablehttp.NewClient()}
	c.http.Logger, c.http.RetryWaitMin, c.http.RetryWaitMax = nil, 200*time.Millisecond, 5*time.Second
	c.http.ErrorHandler = retryablehttp.PassthroughErrorHandler
	// A redirect would turn an add into a listing, which succeeds.
	c.http.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for _, option := range options {
		option(c)
	}
	return c, nil
}

// nothing is the answer of a call that has none.
type nothing struct{}

func call[T any](ctx context.Context, c *Client, method, path string, query url.Values, body any) (answer T, err error) {
	var content []byte
	if body != nil {
		if content, err = route.Marshal(body); err != nil {
			return answer, route.Invalid.Errorf("%w", err)
		}
	}
	req, err := retryablehttp.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.url+path+"?"+query.Encode(), "?"), content)
	if err != nil {
		return answer, err
	}
	if req.Header.Set("Content-Type", "application/json"); c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return answer, fmt.Errorf("cannot reach the function: %w", err)
	}
	defer func() { _ = resp.Body.Close() }()
	if content, err = io.ReadAll(resp.Body); err != nil {
		return answer, fmt.Errorf("cannot read the function's answer: %w", err)
	}
	_, wantsNothing := any(answer).(nothing)
	var problem route.Problem
	switch ok := resp.StatusCode/100 == 2; {
	case ok && wantsNothing && len(content) == 0 && resp.StatusCode != http.StatusOK:
		return answer, nil
	case ok && !wantsNothing && json.Unmarshal(content, &answer) == nil:
		return answer, nil
	case !ok && json.Unmarshal(content, &problem) == nil && problem.Reason != "":
		return answer, &problem
	}
	return answer, fmt.Errorf("%s answered %s, and not as liveroute does", c.url, resp.Status)
}
