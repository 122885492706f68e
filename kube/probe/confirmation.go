package probe

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

// Confirmation is what the checks of one call share.
type Confirmation struct {
	Store *record.Store
	// Size is the number of its checks.
	Size int
	// Once is set if they only look, and wait only for a replica that passes soon.
	Once bool

	sentinels   sync.Map // a purpose to its *sentinel
	connections connections
}

// Many reports whether its checks are better served by one reading of a whole table than by one each.
func (c *Confirmation) Many() bool { return c.Size > kube.FewReads }

// Visit returns a client at a port. Those of a look at many routes share their connections.
func (c *Confirmation) Visit(port Port, host string) *Visit {
	v := &Visit{Port: port, Host: host}
	if c.Once && c.Many() {
		v.shared = &c.connections
	}
	return v
}

type sentinel struct {
	once sync.Once
	rec  *record.Record
	err  error
}

// Sentinel returns the short-lived route for a purpose. The first to need it writes it, and gives
// the revision its names and, for HTTP, its path. The sweep may take it after ctx's deadline.
//
// No answer proves that a route is gone: a replica may not have seen it yet, or a login may
// hide it. But a proxy reads each kind of object in the order in which it was written. So a
// replica that serves a sentinel has also read every change that came before.
func (c *Confirmation) Sentinel(ctx context.Context, purpose any, renderer *record.Renderer, want record.Revision) (*record.Record, error) {
	stored, _ := c.sentinels.LoadOrStore(purpose, new(sentinel))
	s := stored.(*sentinel)
	s.once.Do(func() {
		rec := (&record.Record{Namespace: want.Route.Namespace, ID: record.NewSentinelID(want.Route.Protocol)}).For(renderer)
		if rec.Stamp, _ = ctx.Deadline(); want.Route.Protocol == route.HTTP {
			want.Route.Path = Prefix + rec.ID
		}
		want.Output = renderer.Kinds().Name
		rev, _ := rec.Next(&want, record.ReuseNothing)
		if s.rec, s.err = c.Store.Save(ctx, rec.With(rev, nil)); s.err == nil {
			s.err = c.Store.Build(ctx, s.rec.Children(rev))
		}
	})
	if s.err != nil {
		return nil, Hopeless(fmt.Errorf("was not asked, since the route to ask it with was not written: %w", s.err))
	}
	return s.rec, nil
}

// tidyTime, and tidyEach for each, is for removing sentinels once their wait is over. The sweep removes what is left.
const tidyTime, tidyEach = 800 * time.Millisecond, 20 * time.Millisecond

func (c *Confirmation) end(ctx context.Context) {
	var written []*record.Record
	for _, s := range c.sentinels.Range {
		if rec := s.(*sentinel).rec; rec != nil {
			written = append(written, rec)
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTime+time.Duration(len(written))*tidyEach)
	defer cancel()
	fair.All(ctx, written, func(ctx context.Context, rec *record.Record) {
		_ = c.Store.Erase(ctx, rec)
		_ = c.Store.Prune(ctx, rec.Namespace, rec.ChildRefs())
	})
}
