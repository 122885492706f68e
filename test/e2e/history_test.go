package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

// state is what a route holds. The zero state is a route that is absent.
type state struct {
	// Backends has the name of each, with spaces between them.
	Backends string
	Variant  int
}

func (s state) has(backend string) bool {
	backend, onlyInVariant := strings.CutSuffix(backend, toBob)
	return slices.Contains(strings.Fields(s.Backends), backend) && (!onlyInVariant || s.Variant == 1)
}

// strangerAt begins the name of a pod that has taken a backend's address. The backend's name follows.
const strangerAt = "stranger-at-"

// atAddressOf reports whether an answer came from one of a route's backends, or from an address that one had.
func atAddressOf(route, served string) bool {
	return strings.HasPrefix(strings.TrimPrefix(served, strangerAt), route)
}

// call is one request for a route, and what came of it.
type call struct {
	route      string
	write      bool
	batched    bool
	state      state // written, or read
	start, end time.Time
	// unsure is set for a write that failed or was superseded, and so may have applied.
	unsure bool
	// refusal is the detail of a lasting one.
	refusal string
	// served is the backend that each replica gave right after a ready, by the time probed.
	served []string
	probed time.Time
}

// history is what happened between two quiet moments.
type history struct {
	mu        sync.Mutex
	initial   map[string]state
	calls     []call
	handovers []handover
	// heldBack are the times in which a fault kept a replica from following the cluster.
	heldBack  [][2]time.Time
	sightings []sighting
	harms     []error
	looks     int
}

func (h *history) add(c call) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls = append(h.calls, c)
}

// handedOn reports whether an address of a state's backend was passing to a stranger at some time between two others.
func (h *history) handedOn(s state, from, to time.Time) bool {
	return slices.ContainsFunc(h.handovers, func(o handover) bool { return s.has(o.backend) && o.start.Before(to) && o.end.After(from) })
}

// falseReadies returns the calls after whose ready a replica served something that
// nothing at the same time can account for. A caller that hangs up leaves its request running for up to linger.
func (h *history) falseReadies(linger time.Duration) []call {
	return slices.DeleteFunc(slices.Clone(h.calls), func(ready call) bool {
		return !slices.ContainsFunc(ready.served, func(served string) bool {
			if ready.state.has(served) || h.handedOn(ready.state, ready.start, ready.probed) {
				return false
			}
			return !slices.ContainsFunc(h.calls, func(c call) bool {
				end := c.end
				if c.unsure && ready.write {
					end = end.Add(linger)
				} else if c.unsure { // a read does not replace a staged change, which a sweep may finish at any time
					end = ready.probed
				}
				if c.route != ready.route || !c.write || c.start.Equal(ready.start) || !c.start.Before(ready.probed) || end.Before(ready.start) {
					return false
				}
				deleted := c.state == state{} && !atAddressOf(c.route, served)
				return deleted || c.state.has(served) || h.handedOn(c.state, time.Time{}, ready.probed)
			})
		})
	})
}

// around lists what happened to a call's route shortly before and after it began.
func (h *history) around(call call) string {
	var lines []string
	at := func(t time.Time) time.Duration { return t.Sub(call.start).Round(time.Millisecond) }
	for _, c := range h.calls {
		if c.route == call.route && at(c.end) > -5*time.Second && c.start.Before(call.probed) {
			lines = append(lines, fmt.Sprintf("%s to %s: write %t, unsure %t, %v, served %q", at(c.start), at(c.end), c.write, c.unsure, c.state, c.served))
		}
	}
	for _, o := range h.handovers {
		if strings.HasPrefix(o.backend, call.route) {
			lines = append(lines, fmt.Sprintf("%s to %s: %s hands its address on", at(o.start), at(o.end), o.backend))
		}
	}
	return strings.Join(lines, "\n")
}

// lostChanges returns the routes whose calls fit no order in which each takes effect at one moment.
func (h *history) lostChanges() (paths []string) {
	for path, initial := range h.initial {
		var operations []porcupine.Operation
		for _, c := range h.calls {
			if c.unsure {
				c.end = c.end.Add(time.Hour) // after the last read, which is as good as never
			}
			if c.route == path {
				operations = append(operations, porcupine.Operation{Input: c, Call: int64(c.start.Sub(epoch)), Return: int64(c.end.Sub(epoch))})
			}
		}
		register := porcupine.Model{
			Init: func() any { return initial },
			Step: func(now, input, _ any) (bool, any) {
				c := input.(call)
				ended := c.state == state{} && slices.ContainsFunc(h.handovers, func(o handover) bool { return o.final && now.(state).has(o.backend) && o.start.Before(c.end) })
				return c.write || now == c.state || ended, c.state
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
		return call{route: "/", write: write, state: state{Backends: backend}, start: start, end: start.Add(time.Millisecond), unsure: unsure}
	}
	for unsure, lost := range map[bool]int{true: 0, false: 1} {
		h := history{initial: map[string]state{"/": {}}, calls: []call{at(1, true, "a", false), at(2, true, "b", unsure), at(3, false, "a", false)}}
		equal(t, "lost changes", len(h.lostChanges()), lost)
	}
}

// Once a route is deleted, its URL falls to the route above it, whose own pod may be handing its address on.
func TestCheckerLetsADeleteExcuseOnlyOtherRoutesAddresses(t *testing.T) {
	t.Parallel()
	at := func(seconds time.Duration) time.Time { return epoch.Add(seconds * time.Second) }
	deletion := call{route: "shop", write: true, start: at(1), end: at(4)}
	for served, falseReadies := range map[string][2]int{ // alone, and beside the delete
		"shop-1":                {0, 0},
		"root-1":                {1, 0},
		strangerAt + "root-1-7": {1, 0},
		"shop-2":                {1, 1},
		strangerAt + "shop-2-7": {1, 1},
	} {
		ready := call{route: "shop", write: true, state: state{Backends: "shop-1"}, start: at(0), end: at(2), probed: at(3), served: []string{served}}
		for i, calls := range [][]call{{ready}, {ready, deletion}} {
			equal(t, "false readies when served by "+served, len((&history{calls: calls}).falseReadies(0)), falseReadies[i])
		}
	}
}
