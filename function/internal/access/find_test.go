package access

import (
	"strings"
	"testing"
)

func TestChoose(t *testing.T) {
	for _, tc := range []struct{ seen, namespace, want string }{
		{"", "default", "liveroute/liveroute"},
		{"edge/liveroute", "default", "edge/liveroute"},
		{"a/liveroute b/liveroute", "b", "b/liveroute"},
		{"a/liveroute ab/liveroute", "a", "a/liveroute"},
		{"a/liveroute liveroute/liveroute", "default", ""},
		{"a/one a/two", "a", ""},
	} {
		if got, err := choose(strings.Fields(tc.seen), tc.namespace); got != tc.want || (err != nil) != (tc.want == "") {
			t.Errorf("among %q from %s: got %q, %v; want %q", tc.seen, tc.namespace, got, err, tc.want)
		}
	}
}
