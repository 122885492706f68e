package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/stack"
)

// redeliver sends one of the latest events again. It is left out of the history, so that the judge finds anything that it undoes.
func (s *soak) redeliver(ctx context.Context, rng *rand.Rand) {
	const latest = 20
	s.deliveredMu.Lock()
	s.delivered = s.delivered[max(len(s.delivered)-latest, 0):]
	some := slices.Clone(s.delivered)
	s.redelivered += min(len(some), 1)
	s.deliveredMu.Unlock()
	if len(some) > 0 {
		some[rng.IntN(len(some))](ctx, rng.IntN(len(s.instances)))
	}
}

// checkLastEvents compares what the subscriber heard last of each route with what a client meets, after the first sweep that is complete.
func (s *soak) checkLastEvents(number uint64) {
	var report sweepReport
	if stack.Poll(s.Context(), soakSettling, func() error { report = s.sweeper.sweep(); return is("complete", report.Complete, true) }) != nil {
		s.falseEvents++
		s.Logf("round %d: no sweep was complete: %v", number, report.Warnings)
	}
	s.judgeLastEvents(number)
}

func (s *soak) judgeLastEvents(number uint64) {
	for _, slot := range s.slots {
		id, said, about := slot.identity.ID(), "nothing", route.Result{}
		if heard := s.sink.heard(id); heard != nil {
			said, about = heard[len(heard)-1].Type(), resultOf(s.T, heard[len(heard)-1])
		}
		stored := s.sweeper.as(slot.team.name).list("id=" + id)
		var holds bool
		var met []string
		switch {
		case len(stored) == 0:
			holds = said == events.TypeDeleted || said == "nothing"
		case said == events.TypeReady:
			met = s.open(about.Status.URL)
			holds = about.Status.Revision == stored[0].Status.Revision && !slices.ContainsFunc(met, func(name string) bool { return !stateIn(about.Data).has(name) })
		default: // the soak's backends are always up
			holds = slot.shadowed
		}
		if s.lastEvents++; !holds {
			s.falseEvents++
			s.Logf("round %d: the last event of %s is %s: %+v\nA client meets %q, and the route is %+v", number, slot.name, said, about, met, stored)
		}
	}
}

func TestSoakFindsAFalseLastEvent(t *testing.T) {
	s := onTraefik3(t, soakSetup).newSoak("auto")
	rng := rand.New(rand.NewPCG(1, 1))
	for _, slot := range s.slots[:2] {
		body, _ := slot.version(rng)
		s.sweeper.as(slot.team.name).add(body)
	}
	s.moveIn(*s.slots[1].rival)
	restore := s.sink.fail(http.StatusBadGateway)
	s.sweeper.as(s.slots[0].team.name).deleteID(s.slots[0].identity.ID()).refused(route.Unavailable)
	restore()
	s.slots[1].shadowed = true
	s.judgeLastEvents(1)
	before := s.falseEvents
	s.checkLastEvents(1)
	equal(t, "false last events before a sweep, and after it", fmt.Sprint(before, s.falseEvents-before), "2 0")
}
