package activity

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestNoteAfter(t *testing.T) {
	before := note{At: 1000, Marks: "a1 b1"}
	for name, tc := range map[string]struct {
		marks string
		whole bool
		now   int64
		want  note
	}{
		"no request":                    {"b1 a1", true, 2000, before},
		"a request":                     {"a2 b1", true, 2000, note{2000, "a2 b1"}},
		"a replica has restarted":       {"b1", true, 2000, before},
		"the target has changed":        {"", true, 2000, before},
		"a replica is silent":           {"a1", false, 2000, before},
		"a request to the other":        {"a2", false, 2000, note{2000, "a2 a1 b1"}},
		"this instance's clock is late": {"a2 b1", true, 500, note{1000, "a2 b1"}},
	} {
		if got, moved := before.after(strings.Fields(tc.marks), tc.whole, time.UnixMilli(tc.now)); got != tc.want || moved != (got != before) {
			t.Errorf("%s: got %v, %t", name, got, moved)
		}
	}
}

func TestNoteStaysSmallWhileAReplicaIsSilent(t *testing.T) {
	n := note{Marks: "silent"}
	for i := range 1000 {
		n, _ = n.after([]string{strconv.Itoa(i)}, false, time.Now())
	}
	if marks := strings.Fields(n.Marks); len(marks) > mostMarks+1 || !slices.Contains(marks, "silent") {
		t.Errorf("got %v", marks)
	}
}
