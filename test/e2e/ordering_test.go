package e2e

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/liveroute/liveroute/events"
)

// outcomes returns the types of the events that each request caused, by its id.
func outcomes(all []event.Event) map[string]map[string]bool {
	byCause := map[string]map[string]bool{}
	for _, e := range all {
		if cause := events.Extension(e, events.CausationID); cause != "" {
			if byCause[cause] == nil {
				byCause[cause] = map[string]bool{}
			}
			byCause[cause][e.Type()] = true
		}
	}
	return byCause
}

func TestRepeatedDelayedAndShuffled(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		const seed, routes, perRoute = 7, 8, 6
		rng, b := rand.New(rand.NewPCG(seed, 1)), e.newBroker(seed)
		b.repeats, b.delay = 2, 1500*time.Millisecond
		// No filter: even with its own events brought back, the function must not loop.
		b.subscribe("", e.startFunction(vars{"K_SINK": b.url}).triggerURL(), e.startFunction(vars{"K_SINK": b.url}).triggerURL())
		backends := []backend{e.pod("a"), e.pod("b"), e.pod("c")}

		var requests []event.Event
		start := time.Now() // an event that is older than a pod is not about that pod
		newest, want := map[string]event.Event{}, map[string]string{}
		for i := range routes * perRoute {
			path, at := fmt.Sprint("/r", i%routes), start.Add(time.Duration(i)*time.Millisecond)
			if choice := rng.IntN(len(backends) + 2); choice < len(backends) {
				newest[path], want[path] = newEvent(events.TypeAdd, at, to(path, backends[choice].url)), backends[choice].name
			} else {
				newest[path], want[path] = newEvent(events.TypeDelete, at, obj{"path": path}), ""
			}
			requests = append(requests, newest[path])
		}
		for _, i := range rng.Perm(len(requests)) {
			b.publish(requests[i])
		}
		accepted, dead := b.settle()

		equal(e, "dead letters", len(dead), 0)
		caused, live := outcomes(accepted), 0
		for _, request := range requests {
			equal(e, request.ID()+" has an outcome", len(caused[request.ID()]) > 0, true)
		}
		for path, name := range want {
			e.wantServed(path, name)
			outcome := events.TypeDeleted
			if name != "" {
				outcome, live = events.TypeReady, live+1
			}
			equal(e, "outcomes of the newest request for "+path, fmt.Sprint(caused[newest[path].ID()]), fmt.Sprint(map[string]bool{outcome: true}))
		}
		equal(e, "routes", len(e.list()), live)
		if most := len(requests) * (2 + b.repeats); len(accepted) > most {
			e.Errorf("%d events from %d requests: more than one for each delivery", len(accepted), len(requests))
		}
		e.sweep()
		equal(e, "Services", len(e.objects(services)), live)
	})
}

func TestNoEventIsLostWhileTheSinkIsDown(t *testing.T) {
	e := onTraefik3(t, setup{})
	b, a := e.newBroker(1), e.pod("a")
	b.noReply = true
	f := e.startFunction(vars{"K_SINK": b.url})
	b.subscribe("route.request.", f.triggerURL())
	e.add(to("/old", a.url))
	requests := map[string]event.Event{
		events.TypeReady:   newEvent(events.TypeAdd, time.Now(), to("/new", a.url)),
		events.TypeDeleted: newEvent(events.TypeDelete, time.Now(), obj{"path": "/old"}),
		events.TypeFailed:  newEvent(events.TypeAdd, time.Now(), obj{}),
	}
	b.down.Store(true)
	for outcome, request := range requests {
		b.publish(request)
		e.awaitLog(f.process, "the sink did not take the event "+outcome)
	}
	b.down.Store(false)
	accepted, _ := b.settle()
	for outcome, request := range requests {
		equal(t, "outcomes", fmt.Sprint(outcomes(accepted)[request.ID()]), fmt.Sprint(map[string]bool{outcome: true}))
	}
	equal(t, "events", len(accepted), 2*len(requests))
}
