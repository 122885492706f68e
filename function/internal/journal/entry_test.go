package journal

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events/route"
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// play runs steps such as "1 begin a", where 1 is a sender and a its statement. A sweep is the sender s.
func play(steps string) (e Entry) {
	sendings := map[string]Sending{}
	for step := range strings.SplitSeq(steps, ", ") {
		words := strings.Fields(step)
		sender := words[0]
		if words[1] != "begin" {
			s := sendings[sender]
			s.Heard = words[1] == "heard"
			e = e.End(s)
			continue
		}
		s := Sending{Statement: Statement(words[2]), About: e.Route, Final: sender == "s"}
		if s.Statement != Deleted && s.Statement != Lost {
			s.Statement, s.About = Ready(words[2]), &route.Result{Status: route.Status{Revision: words[2]}}
			e.Route = s.About
		}
		e = e.Begin(s.Statement, now)
		s.Begun = e
		sendings[sender] = s
	}
	return e
}

func TestWhatTheSinkHeardLast(t *testing.T) {
	const a, doubt = "1 begin a, 1 heard, ", "in doubt"
	for steps, want := range map[string]string{
		"1 begin a, 1 heard":                                   "ready a, turn 1",
		"1 begin a":                                            doubt,
		"1 begin a, 1 failed":                                  doubt,
		"1 begin a, 1 failed, 1 begin a, 1 heard":              "ready a, turn 1",
		"1 begin a, 2 begin a, 2 heard":                        "ready a, turn 1",
		"1 begin a, 2 begin a, 2 heard, 1 heard":               "ready a, turn 1",
		"1 begin a, 1 failed, 2 begin b, 2 heard":              "ready b, turn 2",
		"1 begin a, 2 begin b, 2 heard":                        doubt,
		"1 begin a, 2 begin b, 2 heard, 1 heard":               doubt,
		"1 begin a, 2 begin b, 1 heard, 2 heard":               doubt,
		"1 begin a, 2 begin b, 2 heard, s begin b, s heard":    "ready b, turn 3",
		"1 begin a, s begin b, s heard, 1 heard":               doubt,
		a + "2 begin a, 2 heard":                               "ready a, turn 1",
		a + "2 begin a, 3 begin deleted, 3 heard, 2 heard":     doubt,
		a + "2 begin deleted, 2 heard":                         "deleted, turn 2, gone",
		"1 begin a, 2 begin deleted, 2 heard":                  doubt,
		a + "2 begin deleted, 2 failed":                        doubt,
		a + "2 begin deleted, 3 begin b, 2 heard":              doubt,
		a + "s begin lost, s failed, s begin lost, s heard":    "lost, turn 2",
		a + "s begin lost, s heard, s begin a, s heard":        "ready a, turn 3",
		a + "s begin lost, s begin a, s heard":                 "ready a, turn 3",
		a + "2 begin deleted, 2 failed, s begin lost, s heard": "lost, turn 3",
	} {
		e := play(steps)
		got := fmt.Sprint(e.Said, ", turn ", e.Turn)
		if e.InDoubt() {
			got = doubt
		}
		if e.Route == nil {
			got += ", gone"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", steps, got, want)
		}
	}
}

func TestKilledSendersDoNotGrowAnEntry(t *testing.T) {
	var e Entry
	for i := range 100 {
		e = e.Begin(Ready(fmt.Sprint(i)), now)
	}
	if len(e.Saying) != mostSaying || e.latest() != Ready("99") {
		t.Errorf("got %v", e.Saying)
	}
}

func TestAnEntryOutlastsEveryEventThatItCouldRefuse(t *testing.T) {
	gone := play("1 begin a, 1 heard, 1 begin deleted, 1 heard").Stamped(now.Add(5 * time.Minute))
	for after, want := range map[time.Duration]bool{Memory: false, Memory + 5*time.Minute: false, Memory + 6*time.Minute: true} {
		if gone.Expired(now.Add(after)) != want || play("1 begin a").Expired(now.Add(after)) {
			t.Errorf("after %s, want expired to be %t, and only for a route that is gone", after, want)
		}
	}
}
