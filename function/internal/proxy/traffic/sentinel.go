package traffic

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube"
)

// tidyTime is for removing sentinels once their wait is over. The sweep removes what is left.
const tidyTime = 800 * time.Millisecond

// Sentinels writes and removes the short-lived routes of one wait.
//
// No answer proves that a route is gone: a replica may not have seen it yet, or a login may
// hide it. But a proxy reads each kind of object in the order in which it was written. So a
// replica that serves a sentinel has also read every change that came before.
type Sentinels struct {
	Kube *kube.Client

	mu      sync.Mutex
	records []*kube.Record
}

// Post writes a sentinel. It gives the revision its names and, for HTTP, its path. The sweep may take it after ctx's deadline.
func (s *Sentinels) Post(ctx context.Context, renderer proxy.Renderer, want kube.Revision) (*kube.Record, error) {
	rec := &kube.Record{Namespace: want.Route.Namespace, ID: trial.NewSentinelID(want.Route.Protocol)}
	if rec.Stamp, _ = ctx.Deadline(); want.Route.Protocol == route.HTTP {
		want.Route.Path = trial.Prefix + rec.ID
	}
	rev, _ := want.After(nil)
	rec = rec.With(rev, nil)
	object, err := renderer.Object(rec)
	if err == nil {
		rec, err = s.Kube.Put(ctx, rec, object)
	}
	if err == nil {
		s.mu.Lock()
		s.records = append(s.records, rec)
		s.mu.Unlock()
		err = s.Kube.Build(ctx, renderer.Children(rec, rev))
	}
	if err != nil {
		return nil, fmt.Errorf("was not asked, since the route to ask it with was not written: %w", err)
	}
	return rec, nil
}

// Remove deletes all that were posted, once no more are.
func (s *Sentinels) Remove(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTime)
	defer cancel()
	_ = kube.Each(ctx, s.records, func(ctx context.Context, _ int, rec *kube.Record) error {
		_ = s.Kube.Erase(ctx, rec)
		_ = s.Kube.Prune(ctx, rec.Namespace, rec.ChildRefs())
		return nil
	})
}
