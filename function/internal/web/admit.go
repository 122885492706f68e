package web

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/fair"
)

// How much of large bodies an instance holds at a time, and how much of that is one caller's.
const (
	allBodies     = 16 * route.MaxBody
	callersBodies = 4 * route.MaxBody
)

// How many calls to the API server a tenant has in flight. More make a batch a little faster, but another tenant's add waits behind them.
const (
	callsAlone       = 48
	callsAmongOthers = 8
)

// caller is a tenant, or the operator's sweep.
type caller struct {
	tenant *settings.Tenant // nil for the sweep
	lane   *fair.Lane
	bodies *semaphore.Weighted
	open   int
}

// slots decides who may open one more request.
type slots struct {
	// most is for all callers together. Each may still have its reserve beyond that, so that none can lock another out.
	most, reserve int
	callers       map[*settings.Tenant]*caller
	bodies        *semaphore.Weighted

	mu   sync.Mutex // guards open, here and in the callers
	open int
}

func newSlots(s *settings.Settings) *slots {
	all := &slots{most: s.MaxRequests, callers: map[*settings.Tenant]*caller{}, bodies: semaphore.NewWeighted(allBodies)}
	scheduler, width := new(fair.Scheduler), int64(callsAmongOthers)
	if len(s.Tenants) == 1 {
		width = callsAlone
	}
	for _, t := range s.Tenants {
		all.callers[t] = &caller{tenant: t, lane: scheduler.NewLane(width), bodies: semaphore.NewWeighted(callersBodies)}
	}
	// The sweep serves all tenants, so the calls of one that hangs must not hold up the rest.
	all.callers[nil] = &caller{lane: new(fair.Lane), bodies: semaphore.NewWeighted(callersBodies)}
	all.reserve = max(s.MaxRequests/(2*len(all.callers)), 1)
	return all
}

func (s *slots) take(c *caller) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch t := c.tenant; {
	case t != nil && t.MaxRequests > 0 && c.open >= t.MaxRequests:
		return route.Unavailable.Errorf("the tenant already has %d open requests, which is its maxRequests; try again", c.open)
	case s.open >= s.most && c.open >= s.reserve:
		return route.Unavailable.Errorf("this instance already has %d open requests (LIVEROUTE_MAX_REQUESTS); try again", s.open)
	}
	s.open, c.open = s.open+1, c.open+1
	return nil
}

func (s *slots) give(c *caller) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open, c.open = s.open-1, c.open-1
}

// admit gives a call whose caller is known a slot, and returns the context for its work.
func (g *Gate) admit(ctx context.Context, call *Call) (context.Context, error) {
	c := g.slots.callers[call.Tenant]
	if err := g.slots.take(c); err != nil {
		return ctx, err
	}
	ctx, leave := c.lane.Enter(ctx)
	call.budgets = []*semaphore.Weighted{c.bodies, g.slots.bodies}
	call.atEnd = append(call.atEnd, leave, func() { g.slots.give(c) })
	return ctx, nil
}
