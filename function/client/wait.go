package client

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/liveroute/liveroute/events/route"
)

const (
	// answerTime is left to the function for saying why a wait has not come true.
	answerTime = time.Second
	waitPause  = 500 * time.Millisecond
)

// Wait waits for objects that someone else wrote, for as long as ctx lasts. If that ends first, its error is the last reason that the function gave.
func (c *Client) Wait(ctx context.Context, w route.Wait) (route.Waited, error) {
	once := *c
	once.http = &retryablehttp.Client{HTTPClient: c.http.HTTPClient, CheckRetry: c.http.CheckRetry, ErrorHandler: c.http.ErrorHandler}
	for reason := error(nil); ; {
		if deadline, ok := ctx.Deadline(); ok {
			left := time.Until(deadline)
			w.Timeout = max(left-min(left/4, answerTime), time.Millisecond).String()
		}
		began := time.Now()
		waited, err := call[route.Waited](ctx, &once, http.MethodPost, "/v1/wait", nil, w)
		if err == nil || route.AsProblem(err).Lasting() {
			return waited, err
		}
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < answerTime+2*waitPause {
			if ctx.Err() != nil || time.Since(began) <= answerTime { // a last, short try says less than the one before it
				err = cmp.Or(reason, err)
			}
			return waited, err
		}
		reason = err
		select {
		case <-ctx.Done():
			return waited, reason
		case <-time.After(waitPause):
		}
	}
}
