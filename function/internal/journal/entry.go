package journal

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/liveroute/liveroute/events/route"
)

// Memory is how long a request is remembered, so that an older event cannot undo it.
const Memory = time.Hour

// Statement is what an event says of a route.
type Statement string

// The statements, besides Ready.
const (
	Deleted Statement = "deleted"
	Lost    Statement = "lost"
	// crossed stands for two that were sent at once, of which either may have arrived last.
	crossed Statement = "crossed"
)

// Ready returns the statement that a revision is ready.
func Ready(revision string) Statement { return Statement("ready " + revision) }

// Entry is what the journal has on one route.
type Entry struct {
	// Route is as Summary gives it. It is nil once the route's end is announced.
	Route *route.Result `json:"route,omitempty"`
	// Source is set for a route that liveroute only confirms. It names the object that the route is for.
	Source string `json:"source,omitempty"`
	// Stamp is the time of the route's latest request.
	Stamp time.Time `json:"stamp,omitzero"`
	// Said was sent last. With Unheard, the sink may not have it.
	Said    Statement `json:"said,omitempty"`
	Unheard bool      `json:"unheard,omitempty"`
	// Saying are those that are being sent, or whose sender was killed.
	Saying []Statement `json:"saying,omitempty"`
	// Turn counts how often the statement has changed, last at Since. It is part
	// of an event's id, or subscribers would take a recovery for a repeat.
	Turn  int       `json:"turn,omitempty"`
	Since time.Time `json:"since,omitzero"`
}

func (e Entry) latest() Statement {
	if len(e.Saying) > 0 {
		return e.Saying[len(e.Saying)-1]
	}
	return e.Said
}

// InDoubt reports whether it is not known what the sink heard last.
func (e Entry) InDoubt() bool { return e.Unheard || len(e.Saying) > 0 }

// Owes reports whether the sink is yet to hear what is true.
func (e Entry) Owes(truth Statement) bool { return e.Said != truth || e.InDoubt() }

// MayBeReady reports whether the last that the sink heard may be a route.ready.
func (e Entry) MayBeReady() bool {
	return e.InDoubt() || strings.HasPrefix(string(e.Said), string(Ready("")))
}

// LostAt returns when the route was found to be lost, or the zero time if it is not.
func (e Entry) LostAt() time.Time {
	if e.latest() != Lost {
		return time.Time{}
	}
	return e.Since
}

// State returns ready, lost or pending for a route, as its last request or sweep found it.
func (e Entry) State() string {
	switch e.latest() {
	case Ready(e.Route.Status.Revision):
		return string(route.Ready)
	case Lost:
		return string(Lost)
	default:
		return string(route.Pending)
	}
}

// Expired reports whether the entry is of no more use.
func (e Entry) Expired(now time.Time) bool {
	return e.Route == nil && now.Sub(e.Stamp) > Memory && now.Sub(e.Since) > Memory
}

// Stamped returns the entry after a request of some time.
func (e Entry) Stamped(at time.Time) Entry {
	if at.After(e.Stamp) {
		e.Stamp = at.UTC()
	}
	return e
}

// mostSaying bounds an entry whose senders are killed again and again. One is enough to leave a doubt.
const mostSaying = 4

// Begin returns the entry to store before a statement is sent.
func (e Entry) Begin(s Statement, now time.Time) Entry {
	if e.latest() != s {
		e.Turn, e.Since = e.Turn+1, now.UTC().Truncate(time.Second)
	}
	if e.Owes(s) {
		others := without(e.Saying, s)
		e.Saying = append(others[max(len(others)-mostSaying+1, 0):], s)
	}
	return e
}

// Sending is one attempt to send a statement.
type Sending struct {
	Statement
	// Begun is the entry as Begin left it, and About the route that the statement is about.
	Begun Entry
	About *route.Result
	Heard bool
	// Final is set if the senders that had begun before may be taken for dead. One that is not leaves a new doubt when it ends.
	Final bool
}

// End returns the entry to store after a sending.
func (e Entry) End(s Sending) Entry {
	mine := s.Statement
	othersBegan := e.Turn != s.Begun.Turn && e.latest() != mine
	othersEnded := e.Said != mine && (e.Said != s.Begun.Said || !slices.Contains(e.Saying, mine))
	if e.Saying = without(e.Saying, mine); s.Final && s.Heard {
		e.Saying = without(e.Saying, s.Begun.Saying...)
	}
	switch e.Route = cmp.Or(e.Route, s.About); {
	case othersEnded:
		e.Said, e.Unheard = crossed, true
	case mine == Deleted && s.Heard && !othersBegan && len(e.Saying) == 0 && (s.Begun.Route == nil || e.Route.Status.Revision == s.Begun.Route.Status.Revision):
		e.Said, e.Unheard, e.Route, e.Source = mine, false, nil, ""
	default:
		e.Said, e.Unheard = mine, !s.Heard
	}
	return e
}

func without(all []Statement, some ...Statement) (rest []Statement) {
	for _, s := range all {
		if !slices.Contains(some, s) {
			rest = append(rest, s)
		}
	}
	return rest
}
