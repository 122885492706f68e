package e2e

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

// state is what a route holds. The zero state is a route that is absent.
type state struct{ backend, data string }

// call is one request for a route, and what came of it.
type call struct {
	path       string
	write      bool
	state      state // written, or read
	start, end time.Time
	// unsure is set for a write that failed or was superseded, and so may have applied.
	unsure bool
	// served is the backend that each replica gave right after a route.ready, by the time probed.
	served []string
	probed time.Time
}

// history is the calls between two quiet moments.
type history struct {
	mu      sync.Mutex
	initial map[string]state
	calls   []call
}

func (h *history) add(c call) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls = append(h.calls, c)
}

// falseReadies returns the calls after which a replica served something that
// neither they nor any write at the same time asked for. A caller that hangs up
// leaves its request running for up to linger.
func (h *history) falseReadies(linger time.Duration) []call {
	return slices.DeleteFunc(slices.Clone(h.calls), func(ready call) bool {
		return !slices.ContainsFunc(ready.served, func(served string) bool {
			return !slices.ContainsFunc(h.calls, func(c call) bool {
				if c.unsure {
					c.end = c.end.Add(linger)
				}
				return c.path == ready.path && c.write && c.state.backend == served && c.start.Before(ready.probed) && !c.end.Before(ready.start)
			})
		})
	})
}

// lostChanges returns the routes whose calls fit no order in which each takes effect at one moment.
func (h *history) lostChanges() (paths []string) {
	for path, initial := range h.initial {
		var operations []porcupine.Operation
		for _, c := range h.calls {
			if c.unsure {
				c.end = c.end.Add(time.Hour) // after the last read, which is as good as never
			}
			if c.path == path {
				operations = append(operations, porcupine.Operation{Input: c, Call: int64(c.start.Sub(epoch)), Return: int64(c.end.Sub(epoch))})
			}
		}
		register := porcupine.Model{
			Init: func() any { return initial },
			Step: func(now, input, _ any) (bool, any) {
				c := input.(call)
				return c.write || now == c.state, c.state
			},
		}
		// A check that runs out of time proves nothing, so it counts too.
		if result := porcupine.CheckOperationsTimeout(register, operations, time.Minute); result != porcupine.Ok {
			paths = append(paths, path+" ("+string(result)+")")
		}
	}
	return paths
}

var epoch = time.Now()

func TestCheckerFindsALostChange(t *testing.T) {
	t.Parallel()
	at := func(seconds time.Duration, write bool, backend string, unsure bool) call {
		start := epoch.Add(seconds * time.Second)
		return call{path: "/", write: write, state: state{backend: backend}, start: start, end: start.Add(time.Millisecond), unsure: unsure}
	}
	for unsure, lost := range map[bool]int{true: 0, false: 1} {
		h := history{initial: map[string]state{"/": {}}, calls: []call{at(1, true, "a", false), at(2, true, "b", unsure), at(3, false, "a", false)}}
		equal(t, "lost changes", len(h.lostChanges()), lost)
	}
}
