package activity

import (
	"slices"
	"strings"
	"time"
)

// mostMarks bounds a note while replicas cannot be read.
const mostMarks = 64

// note is what is stored of one route.
type note struct {
	// At is in milliseconds since 1970.
	At int64 `json:"t"`
	// Marks are those that its counters had then, with spaces between them.
	Marks string `json:"m"`
}

func (n note) time() time.Time { return time.UnixMilli(n.At).UTC() }

// after returns the note once its route's counters were seen with some marks, if one is new.
// whole tells whether every replica was read. A counter that is gone shows no request.
func (n note) after(marks []string, whole bool, now time.Time) (_ note, moved bool) {
	known := strings.Fields(n.Marks)
	if !slices.ContainsFunc(marks, func(mark string) bool { return !slices.Contains(known, mark) }) {
		return n, false
	}
	if !whole { // the others' marks must not look new when they are back
		others := slices.DeleteFunc(known, func(mark string) bool { return slices.Contains(marks, mark) })
		marks = slices.Concat(marks, others[max(len(others)-mostMarks, 0):])
	}
	return note{At: max(now.UnixMilli(), n.At), Marks: strings.Join(marks, " ")}, true // instances' clocks differ
}
