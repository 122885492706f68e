package routing

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

func TestWhichPodWasMeant(t *testing.T) {
	const ip = "10.0.0.7"
	born := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	holder := &kube.PodState{Created: born}
	holder.Metadata.Name, holder.Metadata.UID = "bob", "2"
	for name, tc := range map[string]struct {
		sent        time.Time
		recorded    *kube.Pod
		recognition Recognition
		owner       string
		want        string // in the refusal
	}{
		"nothing tells":              {},
		"an event after its birth":   {sent: born.Add(time.Second)},
		"an event before its birth":  {sent: born.Add(-time.Second), want: "younger"},
		"a slow clock, the same pod": {sent: born.Add(-time.Second), recorded: &kube.Pod{Name: "bob", UID: "2"}},
		"the record names another":   {recorded: &kube.Pod{Name: "ada", UID: "1"}, want: "is not ada"},
		"it replaced its namesake":   {recorded: &kube.Pod{Name: "bob", UID: "1"}},
		"the door knows it":          {recorded: &kube.Pod{Name: "ada", UID: "1"}, recognition: Meant},
		"the door knows a stranger":  {recorded: &kube.Pod{Name: "bob", UID: "2"}, recognition: Stranger, want: "someone else's"},
		"it is named as the owner":   {sent: born.Add(-time.Second), recorded: &kube.Pod{Name: "ada", UID: "1"}, owner: "bob"},
		"another is the owner":       {sent: born.Add(-time.Second), owner: "ada", want: "younger"},
	} {
		req := Request{EventTime: tc.sent, Recognize: func(route.Route, bool, map[string]string) Recognition { return tc.recognition }}
		r, rec := route.Route{Owner: &route.Owner{APIVersion: "v1", Kind: "Pod", Name: tc.owner}}, &kube.Record{}
		if tc.recorded != nil {
			rec.Active = &kube.Revision{Backends: []kube.Backend{{IP: ip, Pod: tc.recorded}}}
		}
		if err := checkMeant(req, r, false, ip, holder, rec); (err != nil) != (tc.want != "") || !strings.Contains(fmt.Sprint(err), tc.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
