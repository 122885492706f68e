package route

import (
	"runtime"
	"strings"
	"testing"
)

// Memory stands for work here, as it can be measured without a clock.
func TestInputPastALimitIsRefusedInBoundedMemory(t *testing.T) {
	fill := func(start, piece, end string) string {
		return start + strings.Repeat(piece, (MaxBody-100)/len(piece)) + end
	}
	for name, body := range map[string]string{
		"nesting":      fill(`{"data":`, "[", ""),
		"destinations": fill(`{"destinations":[`, "{},", "{}]}"),
		"a selector":   fill(`{"destinations":[{"selector":{`, `"a":"b",`, `"a":"b"}}]}`),
		"segments":     fill(`{"path":"`, "/a", `"}`),
		"a host":       fill(`{"host":"`, "é", `"}`),
		"a target":     fill(`{"target":"`, "a.", `"}`),
		"a field name": fill(`{"`, `\u0000`, `":1}`),
		"data":         fill(`{"target":"a","data":[`, "0,", "0]}"),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := read(body)
		runtime.ReadMemStats(&after)
		if err == nil || !AsProblem(err).Lasting() || len(err.Error()) > 1000 {
			t.Errorf("%s: got %.1100v", name, err)
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > 24*MaxBody {
			t.Errorf("%s: refusing it allocated %d MiB", name, used>>20)
		}
	}
}
