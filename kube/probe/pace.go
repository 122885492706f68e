package probe

import (
	"context"
	"sync"
	"time"

	"github.com/liveroute/liveroute/kube/fair"
)

// longestTurn is the longest that a wait leaves the asking to the others in its crowd.
const longestTurn = 3 * time.Second

// crowd is the waits of one lane. A proxy applies all changes at once, so they take turns
// to ask, and together ask about as often as one would. When one sees a change, all look.
type crowd struct {
	mu      sync.Mutex
	waits   int
	changed chan struct{} // closed at the next change
}

// pace is the timing of one wait.
type pace struct {
	*crowd
	start time.Time
	// shortest returns the pause of a wait that is alone, with one check.
	shortest func() time.Duration
}

// join begins a wait. Its pause is a share of the time waited, or of the last
// wait, so that polling adds a few percent at most and spares a busy proxy.
func (p *Prober) join(ctx context.Context) (_ pace, leave func()) {
	stored, _ := p.crowds.LoadOrStore(fair.Of(ctx), &crowd{changed: make(chan struct{})})
	c, start := stored.(*crowd), time.Now()
	c.add(1)
	return pace{c, start, func() time.Duration {
		share := max(time.Since(start), time.Duration(p.lastWait.Load())) / 16
		return min(max(share, time.Millisecond), p.LongestPause)
	}}, func() { c.add(-1) }
}

func (c *crowd) add(waits int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waits += waits
}

func (c *crowd) sawChange() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.changed)
	c.changed = make(chan struct{})
}

// pause waits until the next poll of one of some checks is due, and reports whether ctx lasted that long.
func (p pace) pause(ctx context.Context, checks int) bool {
	p.mu.Lock()
	waits, changed := p.waits, p.changed
	p.mu.Unlock()
	alone := min(p.shortest()*time.Duration(checks), roundTime)
	turn := min(alone*time.Duration(waits), time.Since(p.start), longestTurn)
	if deadline, ok := ctx.Deadline(); ok {
		turn = min(turn, time.Until(deadline)/2)
	}
	// A wait that is stuck must not look at every change.
	least := max(alone, turn/4)
	return sleep(ctx, least, nil) && (turn <= least || sleep(ctx, turn-least, changed))
}

func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-ctx.Done():
		return false
	case <-wake:
	case <-time.After(d):
	}
	return true
}
