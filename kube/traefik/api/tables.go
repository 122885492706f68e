package api

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"time"

	"github.com/liveroute/liveroute/kube/probe"
)

// Router returns the router of a name, or nil.
func (c *Client) Router(ctx context.Context, r probe.Replica, tcp bool, name string) (router *Router, err error) {
	if _, err = c.get(ctx, r, section(tcp)+"/routers/"+url.PathEscape(name), &router); errors.Is(err, errAbsent) {
		return nil, nil
	}
	return router, cmp.Or(err, checkRouters(router))
}

// Search returns the routers whose name or rule holds text. It costs Traefik a pass over its whole table.
func (c *Client) Search(ctx context.Context, r probe.Replica, tcp bool, text string) (found Table, _ error) {
	query := ""
	if text != "" {
		query = "search=" + url.QueryEscape(text)
	}
	err := c.list(ctx, r, section(tcp)+"/routers", query, &found)
	if err = cmp.Or(err, checkRouters(found...)); err != nil {
		return nil, err
	}
	return found, nil
}

func checkRouters(all ...*Router) error {
	if slices.ContainsFunc(all, func(r *Router) bool { return r == nil || r.Name == "" }) {
		return oddAnswer("a router without a name")
	}
	return nil
}

// keepReading is how long a table is remembered.
const keepReading = 30 * time.Second

type tableKey struct {
	api string
	tcp bool
}

// Reading is a whole table, as it was after a time.
type Reading struct {
	Table
	Began time.Time
}

// Table returns all HTTP or TCP routers. That is dear, so it takes the last reading if recent, which may be nil, accepts that.
func (c *Client) Table(ctx context.Context, r probe.Replica, tcp bool, recent func(Reading) bool) (Table, error) {
	key := tableKey{r.API, tcp}
	if last, known := c.latest.Get(key); known && recent != nil && recent(last) {
		return last.Table, nil
	}
	return shared(ctx, c, key, func(ctx context.Context) (Table, error) {
		began := time.Now()
		table, err := c.Search(ctx, r, tcp, "")
		if table = table.WithChildren(); err == nil {
			c.latest.Set(key, Reading{table, began}, keepReading)
		}
		return table, err
	})
}
