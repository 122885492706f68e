package lifecycle

import (
	"cmp"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
)

func TestWhoMayEnter(t *testing.T) {
	type annotations = map[string]string
	for _, tc := range []struct {
		annotations annotations
		hasLogin    bool
		want        string
	}{
		{nil, false, "anyone"},
		{nil, true, "user:owner"},
		{annotations{allowAnnotation: " Anyone "}, true, "anyone"},
		{annotations{allowAnnotation: "signed-in"}, true, "signed-in"},
		{annotations{usersAnnotation: "bob, ada,\r\n \ncy\n"}, true, "user:ada,user:bob,user:cy"},
		{annotations{groupsAnnotation: "Site Ops"}, false, "group:Site Ops"},
		{annotations{usersAnnotation: " , "}, true, usersAnnotation + ": allow.users is empty"},
		{annotations{allowAnnotation: "ada"}, true, "give exactly one"},
		{annotations{allowAnnotation + "-Users": "ada"}, false, "give exactly one"},
		{annotations{"liveroute.io/permit-users": "ada"}, false, "give exactly one"},
		{annotations{urlAnnotation + "users": "http://a", "example.org/allow": "x"}, false, "anyone"},
		{annotations{allowAnnotation: "anyone", usersAnnotation: "ada"}, true, "give exactly one"},
	} {
		e := entryOf(&settings.Tenant{HasLogin: tc.hasLogin}, tc.annotations, route.Allow{Users: []string{"owner"}})
		if got := cmp.Or(e.Fault, e.Allow.String()); !strings.HasPrefix(got, tc.want) {
			t.Errorf("%v: got %s, want %s", tc.annotations, got, tc.want)
		}
	}
}
