// Package echo sends events through a broker to see them come back, as requests and replies would.
//
// The doctor that waits and the door that receives share only an instance's memory.
// So an echo is sent again until one comes back to the instance that sent it.
package echo

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/liveroute/liveroute/events"
)

// Leg is one way from a broker to the function.
type Leg string

// The legs.
const (
	Request   Leg = "request"   // as a route.request.* goes
	Replied   Leg = "reply"     // the function's reply to that, which the broker must take as it takes outcomes
	Lifecycle Leg = "lifecycle" // as an ApiServerSource's event goes
)

// Type returns the type of the leg's events.
func (l Leg) Type() string {
	if l == Lifecycle {
		return events.TypeAPIServer + "echo"
	}
	return events.TypeEcho
}

// resendEvery gives each of ten instances its turn within a few seconds.
const resendEvery = 250 * time.Millisecond

// Is reports whether an event is an echo.
func Is(e *event.Event) bool { return e.Type() == Request.Type() || e.Type() == Lifecycle.Type() }

// An id is "trip.leg.number".
func parse(id string) (trip string, leg Leg, number string) {
	parts := append(strings.SplitN(id, ".", 3), "", "")
	return parts[0], Leg(parts[1]), parts[2]
}

func newEvent(source, trip string, leg Leg, number string) event.Event {
	e := event.New()
	e.SetID(trip + "." + string(leg) + "." + number)
	e.SetType(leg.Type())
	e.SetSource(source)
	_ = e.SetData(event.ApplicationJSON, struct{}{})
	return e
}

// Reply returns the echo that answers one. Only a Request has it, so there is no loop.
func Reply(e *event.Event) (event.Event, bool) {
	trip, leg, number := parse(e.ID())
	return newEvent(e.Source(), trip, Replied, number), leg == Request
}

// Trip is what came of sending echoes.
type Trip struct {
	// Back holds the legs on which one came back, each with the function's refusal of it, or nil.
	Back map[Leg]error
	// Undelivered holds the sink's last refusal of a leg's echo.
	Undelivered map[Leg]error
	// First is when the first one came back.
	First time.Duration
}

type news struct {
	leg  Leg
	back bool
	err  error
}

// Waiters are the trips under way in this instance.
type Waiters struct {
	trips sync.Map // name to chan news
}

// Arrived tells of an event by its id, and why it was refused. It ignores one that nobody here waits for.
func (w *Waiters) Arrived(id string, refusal error) {
	trip, leg, _ := parse(id)
	if inbox, ok := w.trips.Load(trip); ok {
		post(inbox.(chan news), news{leg, true, refusal})
	}
}

func post(inbox chan<- news, n news) {
	select {
	case inbox <- n:
	default: // a later echo tells the same
	}
}

// Send sends echoes until all the legs are known to work or to be broken, or ctx ends.
func (w *Waiters) Send(ctx context.Context, sink *events.Sink, source string, legs ...Leg) Trip {
	name, inbox, start := rand.Text(), make(chan news, 16), time.Now()
	w.trips.Store(name, inbox)
	defer w.trips.Delete(name)
	var sending sync.WaitGroup
	defer sending.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	t := Trip{Back: map[Leg]error{}, Undelivered: map[Leg]error{}}
	resend := time.NewTimer(0)
	for n := 0; slices.ContainsFunc(legs, t.open); n++ {
		select {
		case <-ctx.Done():
			return t
		case heard := <-inbox:
			t.note(heard, time.Since(start))
		case <-resend.C:
			resend.Reset(resendEvery)
			for _, leg := range t.toSend(legs) {
				// A synchronous broker answers only after the echo is back.
				sending.Go(func() {
					if err := sink.Send(ctx, newEvent(source, name, leg, fmt.Sprint(n))); ctx.Err() == nil {
						post(inbox, news{leg: leg, err: err})
					}
				})
			}
		}
	}
	return t
}

func (t *Trip) note(n news, at time.Duration) {
	if !n.back {
		t.Undelivered[n.leg] = n.err
		return
	}
	if len(t.Back) == 0 {
		t.First = at
	}
	t.Back[n.leg] = n.err
	if _, known := t.Back[Request]; n.leg == Replied && !known { // another instance took the request
		t.Back[Request] = nil
	}
}

// open reports whether a leg's echo may still come back.
func (t *Trip) open(leg Leg) bool {
	_, back := t.Back[leg]
	return !back && (leg != Replied || t.Back[Request] == nil)
}

func (t *Trip) toSend(legs []Leg) (send []Leg) {
	for _, leg := range legs {
		if !t.open(leg) {
			continue
		}
		if leg == Replied {
			leg = Request
		}
		if !slices.Contains(send, leg) {
			send = append(send, leg)
		}
	}
	return send
}
