package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/liveroute/liveroute/events/route"
)

// smallBody is what every open request may hold.
const smallBody = 64 << 10

// ReadBody returns the request's body, within the limit. A large one waits until the budgets have room for it.
func (c *Call) ReadBody(ctx context.Context) ([]byte, error) {
	tooLarge := route.TooLarge.Errorf("the body is larger than %d MiB", route.MaxBody>>20)
	if c.ContentLength > route.MaxBody {
		return nil, tooLarge
	}
	var body bytes.Buffer
	rest, release := http.MaxBytesReader(c.Response, c.Body, route.MaxBody), func() {}
	_, err := body.ReadFrom(io.LimitReader(rest, smallBody))
	if err == nil && body.Len() == smallBody {
		size := c.ContentLength
		if size < 0 {
			size = route.MaxBody
		}
		if release, err = c.reserve(ctx, size); err != nil {
			return nil, route.Unavailable.Errorf("too many large bodies came before this one; send it again")
		}
		body.Grow(int(size) - smallBody + bytes.MinRead)
		_, err = body.ReadFrom(rest)
	}
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, tooLarge
	case err != nil:
		return nil, route.Unavailable.Errorf("the body did not arrive whole; send it again")
	}
	// A route that is large only by its white space need not keep others out while it waits for the proxy.
	var compact bytes.Buffer
	if text := body.Bytes(); len(text) > smallBody && route.CheckSize(text) == nil && json.Compact(&compact, text) == nil && compact.Len() <= route.MaxContent {
		release()
		return bytes.Clone(compact.Bytes()), nil
	}
	return body.Bytes(), nil
}

// reserve takes a size from each of the call's budgets, until release is called or the call ends.
func (c *Call) reserve(ctx context.Context, size int64) (release func(), err error) {
	taken := 0
	release = sync.OnceFunc(func() {
		for _, budget := range c.budgets[:taken] {
			budget.Release(size)
		}
	})
	c.atEnd = append(c.atEnd, release)
	for _, budget := range c.budgets {
		if err := budget.Acquire(ctx, size); err != nil {
			return nil, err
		}
		taken++
	}
	return release, nil
}
