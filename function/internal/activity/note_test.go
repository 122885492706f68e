package activity

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/liveroute/liveroute/kube/probe"
)

// marks reads "a1 b2" as the replica a at 1 and the replica b at 2.
func marks(text string) (all []probe.Mark) {
	for word := range strings.FieldsSeq(text) {
		all = append(all, probe.Mark{Replica: word[:1], Value: word[1:]})
	}
	return all
}

func TestNoteAfter(t *testing.T) {
	for name, tc := range map[string]struct {
		readings []string // one a second, after "a1 b1" at 0
		want     int64    // the second of the last activity
	}{
		"no request":                    {[]string{"b1 a1"}, 0},
		"a request":                     {[]string{"a2 b1", "a2 b1"}, 1},
		"a replica restarts":            {[]string{"b1", "b1"}, 0},
		"and gets a request":            {[]string{"b1", "a9 b1", "a9 b1"}, 2},
		"the target changes":            {[]string{"", ""}, 0},
		"a replica is away":             {[]string{"a1", "a1 b1"}, 0},
		"while the other gets requests": {[]string{"a2", "a3", "a3 b1"}, 2},
		"and has had a request as well": {[]string{"a2", "a2 b2"}, 2},
	} {
		for _, whole := range []bool{false, true} {
			var n note
			for second, reading := range append([]string{"a1 b1"}, tc.readings...) {
				n, _ = n.after(marks(reading), whole, time.Unix(int64(second), 0))
			}
			if n.time().Unix() != tc.want {
				t.Errorf("%s, whole %t: got %v", name, whole, n)
			}
		}
	}
}

func TestNoteNeverGoesBackwards(t *testing.T) {
	if n, moved := (note{At: 5000}).after(marks("a1"), true, time.UnixMilli(1000)); !moved || n.At != 5000 {
		t.Errorf("with a late clock, got %v", n)
	}
}

func TestNoteStaysSmallAsReplicasAreReplaced(t *testing.T) {
	var n note
	for i := range 1000 {
		n, _ = n.after([]probe.Mark{{Replica: strconv.Itoa(i), Value: "1"}}, true, time.Now())
	}
	if len(strings.Fields(n.Marks)) > mostAbsent+1 {
		t.Errorf("got %v", n)
	}
}
