// Package fair keeps one caller's work from queueing behind another's, and from being done twice. Each caller has a lane, which
// a request's context carries. A lane makes only a few calls to the API server at a time, and reads its table once at a time.
package fair

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/liveroute/liveroute/events/route"
)

const (
	// slowCall is the time after which a call no longer keeps another from starting.
	slowCall = 500 * time.Millisecond
	// A request has the right of way for a short time, if its lane had few others when it came.
	rightOfWayTime = 500 * time.Millisecond
	fewRequests    = 4
	// A lane gives way in steps: for half of the time at most, and no longer than longestStop at once.
	step        = 2 * time.Millisecond
	longestStop = 200 * time.Millisecond
)

// Scheduler holds the lanes of one process. Its zero value is ready.
type Scheduler struct {
	// hurrying counts the requests that have the right of way.
	hurrying atomic.Int32
}

// Lane is one caller's.
type Lane struct {
	scheduler      *Scheduler
	open, hurrying atomic.Int32
	calls          *semaphore.Weighted
	// head is held by the one who gives way for all behind it, and steps are what it has left.
	head  *semaphore.Weighted
	steps *rate.Limiter
	turns sync.Map // a kind of work to its *semaphore.Weighted
}

// NewLane returns a lane that has at most width calls in flight.
func (s *Scheduler) NewLane(width int64) *Lane {
	return &Lane{scheduler: s, calls: semaphore.NewWeighted(width), head: semaphore.NewWeighted(1), steps: rate.NewLimiter(rate.Every(2*step), int(longestStop/step/2))}
}

type laneKey struct{}

// Of returns the lane that a context carries, or nil.
func Of(ctx context.Context) *Lane {
	lane, _ := ctx.Value(laneKey{}).(*Lane)
	return lane
}

// Outside returns a context without its lane, for a call that all lanes wait for.
func Outside(ctx context.Context) context.Context { return context.WithValue(ctx, laneKey{}, nil) }

// Enter puts a request in the lane. The zero Lane has turns, but paces no calls.
func (l *Lane) Enter(ctx context.Context) (_ context.Context, leave func()) {
	yield := func() {}
	if l.open.Add(1) <= fewRequests && l.scheduler != nil {
		l.hurry(1)
		yield = untilOrAfter(rightOfWayTime, func() { l.hurry(-1) })
	}
	return context.WithValue(ctx, laneKey{}, l), func() {
		yield()
		l.open.Add(-1)
	}
}

func (l *Lane) hurry(requests int32) {
	l.hurrying.Add(requests)
	l.scheduler.hurrying.Add(requests)
}

// Yield waits a little while only other lanes than a context's have the right of way.
func Yield(ctx context.Context) {
	l := Of(ctx)
	mustWait := func() bool {
		return l != nil && l.scheduler != nil && l.hurrying.Load() == 0 && l.scheduler.hurrying.Load() > 0
	}
	if !mustWait() || l.head.Acquire(ctx, 1) != nil {
		return
	}
	defer l.head.Release(1)
	for mustWait() && l.steps.Allow() {
		time.Sleep(step)
	}
}

// Call waits until a context's lane may make one more call to the API server.
func Call(ctx context.Context) (done func(), _ error) {
	l := Of(ctx)
	if l == nil || l.scheduler == nil {
		return func() {}, nil
	}
	if err := l.calls.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	Yield(ctx)
	return untilOrAfter(slowCall, func() { l.calls.Release(1) }), nil
}

// Turn waits until no other request in a context's lane does a kind of work. It is for work that holds the caller's whole table in memory.
func Turn(ctx context.Context, kind string) (done func(), _ error) {
	l := Of(ctx)
	if l == nil {
		return func() {}, nil
	}
	stored, _ := l.turns.LoadOrStore(kind, semaphore.NewWeighted(1))
	turn := stored.(*semaphore.Weighted)
	if turn.Acquire(ctx, 1) != nil {
		return nil, route.Unavailable.Errorf("this caller's earlier %s is still under way, and only one runs at a time; try again", kind)
	}
	return func() { turn.Release(1) }, nil
}

// untilOrAfter does something once: when the returned function is called, or else after a time.
func untilOrAfter(limit time.Duration, do func()) func() {
	timer := time.AfterFunc(limit, do)
	return func() {
		if timer.Stop() {
			do()
		}
	}
}
