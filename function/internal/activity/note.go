package activity

import (
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/liveroute/liveroute/kube/probe"
)

// How many marks a note keeps of replicas that show none: of those that could not be read, or else of those that may come back.
const (
	mostUnread = 64
	mostAbsent = 6
)

// note is what is stored of one route.
type note struct {
	// At is in milliseconds since 1970.
	At int64 `json:"t"`
	// Marks are those that its counters had then, each as REPLICA.VALUE in short, with spaces between them.
	Marks string `json:"m"`
}

func (n note) time() time.Time { return time.UnixMilli(n.At).UTC() }

// after returns the note once its route's counters were seen with some marks, if one is new.
// whole tells whether every replica was read. A counter that is gone shows no request.
func (n note) after(seen []probe.Mark, whole bool, now time.Time) (_ note, moved bool) {
	known, marks := strings.Fields(n.Marks), make([]string, len(seen))
	for i, mark := range seen {
		marks[i] = short(mark.Replica, 16) + "." + short(mark.Value, 0)
		moved = moved || !slices.Contains(known, marks[i])
	}
	if !moved {
		return n, false
	}
	// The marks of the other replicas must not look new when those are back.
	others := slices.DeleteFunc(known, func(old string) bool {
		replica, _, _ := strings.Cut(old, ".")
		return slices.ContainsFunc(marks, func(mark string) bool { return strings.HasPrefix(mark, replica+".") })
	})
	most := mostUnread
	if whole {
		most = mostAbsent
	}
	marks = append(marks, others[:min(len(others), most)]...)
	return note{At: max(now.UnixMilli(), n.At), Marks: strings.Join(marks, " ")}, true // instances' clocks differ
}

// short returns a checksum of a text, less some of its 32 bits.
func short(text string, less int) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(text))>>less), 36)
}
