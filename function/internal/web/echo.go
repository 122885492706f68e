package web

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

// An echo is an event that is sent through a broker to see it come back, as requests and replies would. The doctor that waits
// and the door that receives share only an instance's memory. So it is sent again until one comes back to the instance that sent it.

// EchoLeg is one way from a broker to the function.
type EchoLeg string

// The legs.
const (
	EchoRequest   EchoLeg = "request"   // as a route.request.* goes
	EchoReplied   EchoLeg = "reply"     // the function's reply to that, which the broker must take as it takes outcomes
	EchoLifecycle EchoLeg = "lifecycle" // as an ApiServerSource's event goes
)

// Type returns the type of the leg's events.
func (l EchoLeg) Type() string {
	if l == EchoLifecycle {
		return events.TypeAPIServer + "echo"
	}
	return events.TypeEcho
}

// resendEvery gives each of ten instances its turn within a few seconds.
const resendEvery = 250 * time.Millisecond

// IsEcho reports whether an event is an echo.
func IsEcho(e *event.Event) bool {
	return e.Type() == EchoRequest.Type() || e.Type() == EchoLifecycle.Type()
}

// An id is "trip.leg.number".
func parseEcho(id string) (trip string, leg EchoLeg, number string) {
	parts := append(strings.SplitN(id, ".", 3), "", "")
	return parts[0], EchoLeg(parts[1]), parts[2]
}

func newEcho(source, trip string, leg EchoLeg, number string) event.Event {
	e := event.New()
	e.SetID(trip + "." + string(leg) + "." + number)
	e.SetType(leg.Type())
	e.SetSource(source)
	_ = e.SetData(event.ApplicationJSON, struct{}{})
	return e
}

// EchoReply returns the echo that answers one. Only an EchoRequest has one, so there is no loop.
func EchoReply(e *event.Event) (event.Event, bool) {
	trip, leg, number := parseEcho(e.ID())
	return newEcho(e.Source(), trip, EchoReplied, number), leg == EchoRequest
}

// EchoTrip is what came of sending echoes.
type EchoTrip struct {
	// Back holds the legs on which one came back, each with the function's refusal of it, or nil.
	Back map[EchoLeg]error
	// Undelivered holds the sink's last refusal of a leg's echo.
	Undelivered map[EchoLeg]error
	// First is when the first one came back.
	First time.Duration
}

type echoNews struct {
	leg  EchoLeg
	back bool
	err  error
}

// Echoes are the trips under way in this instance.
type Echoes struct {
	trips sync.Map // name to chan echoNews
}

// Arrived tells of an event by its id, and why it was refused. It ignores one that nobody here waits for.
func (e *Echoes) Arrived(id string, refusal error) {
	trip, leg, _ := parseEcho(id)
	if inbox, ok := e.trips.Load(trip); ok {
		post(inbox.(chan echoNews), echoNews{leg, true, refusal})
	}
}

func post(inbox chan<- echoNews, n echoNews) {
	select {
	case inbox <- n:
	default: // a later echo tells the same
	}
}

// Send sends echoes until all the legs are known to work or to be broken, or ctx ends.
func (e *Echoes) Send(ctx context.Context, sink *events.Sink, source string, legs ...EchoLeg) EchoTrip {
	name, inbox, start := rand.Text(), make(chan echoNews, 16), time.Now()
	e.trips.Store(name, inbox)
	defer e.trips.Delete(name)
	var sending sync.WaitGroup
	defer sending.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	t := EchoTrip{Back: map[EchoLeg]error{}, Undelivered: map[EchoLeg]error{}}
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
					if err := sink.Send(ctx, newEcho(source, name, leg, fmt.Sprint(n))); ctx.Err() == nil {
						post(inbox, echoNews{leg: leg, err: err})
					}
				})
			}
		}
	}
	return t
}

func (t *EchoTrip) note(n echoNews, at time.Duration) {
	if !n.back {
		t.Undelivered[n.leg] = n.err
		return
	}
	if len(t.Back) == 0 {
		t.First = at
	}
	t.Back[n.leg] = n.err
	if _, known := t.Back[EchoRequest]; n.leg == EchoReplied && !known { // another instance took the request
		t.Back[EchoRequest] = nil
	}
}

// open reports whether a leg's echo may still come back.
func (t *EchoTrip) open(leg EchoLeg) bool {
	_, back := t.Back[leg]
	return !back && (leg != EchoReplied || t.Back[EchoRequest] == nil)
}

func (t *EchoTrip) toSend(legs []EchoLeg) (send []EchoLeg) {
	for _, leg := range legs {
		if !t.open(leg) {
			continue
		}
		if leg == EchoReplied {
			leg = EchoRequest
		}
		if !slices.Contains(send, leg) {
			send = append(send, leg)
		}
	}
	return send
}
