package target

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

func TestWhichPodWasMeant(t *testing.T) {
	const ip = "10.0.0.7"
	born := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	holder := &kube.PodState{Created: born}
	holder.Name, holder.UID = "bob", "2"
	for name, tc := range map[string]struct {
		sent        time.Time
		recorded    *kube.Pod
		recognition recognition
		owner       string
		exported    []route.Pod
		want        string // in the refusal
	}{
		"nothing tells":                 {},
		"an event after its birth":      {sent: born.Add(time.Second)},
		"an event before its birth":     {sent: born.Add(-time.Second), want: "younger"},
		"a slow clock, the same pod":    {sent: born.Add(-time.Second), recorded: &kube.Pod{Name: "bob", UID: "2"}},
		"the record names another":      {recorded: &kube.Pod{Name: "ada", UID: "1"}, want: "is not ada"},
		"it replaced its namesake":      {recorded: &kube.Pod{Name: "bob", UID: "1"}},
		"the door knows it":             {recorded: &kube.Pod{Name: "ada", UID: "1"}, recognition: meant},
		"the door knows a stranger":     {recorded: &kube.Pod{Name: "bob", UID: "2"}, recognition: stranger, want: "someone else's"},
		"it is named as the owner":      {sent: born.Add(-time.Second), recorded: &kube.Pod{Name: "ada", UID: "1"}, owner: "bob"},
		"an export names it":            {exported: []route.Pod{{Name: "bob", UID: "2", IP: ip}}},
		"an export names its namesake":  {exported: []route.Pod{{Name: "bob", UID: "1", IP: ip}}, recognition: meant, want: "status.pods"},
		"an export had another address": {exported: []route.Pod{{Name: "ada", UID: "1", IP: "10.0.0.8"}}},
		"another is the owner":          {sent: born.Add(-time.Second), owner: "ada", want: "younger"},
	} {
		req := Request{EventTime: tc.sent}
		r, rec := route.Route{Owner: &route.Owner{APIVersion: "v1", Kind: "Pod", Name: tc.owner}, Earlier: route.Provenance{Pods: tc.exported}}, &record.Record{}
		if tc.recorded != nil {
			rec.Active = &record.Revision{Backends: []record.Backend{{PodIP: ip, Pod: tc.recorded}}}
		}
		if err := checkMeant(req, r, tc.recognition, ip, holder, rec); (err != nil) != (tc.want != "") || !strings.Contains(fmt.Sprint(err), tc.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
