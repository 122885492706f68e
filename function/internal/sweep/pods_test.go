package sweep

import (
	"fmt"
	"testing"

	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube"
)

func TestNamedPodIsFollowed(t *testing.T) {
	for name, tc := range map[string]struct {
		routedTo, uid, ip string
		ownsRoute         bool
		want              string
	}{
		"it stays":                         {podIPs["a"], "a", podIPs["a"], false, "nothing"},
		"it moves":                         {podIPs["a"], "a", "10.0.0.9", true, "10.0.0.9"},
		"it has no address":                {podIPs["a"], "a", "", true, trial.Nowhere},
		"it still has none":                {trial.Nowhere, "a", "", true, "nothing"},
		"it has one again":                 {trial.Nowhere, "a", "10.0.0.9", true, "10.0.0.9"},
		"it is replaced":                   {podIPs["a"], "new", "10.0.0.9", false, "10.0.0.9"},
		"it is replaced, and was an owner": {podIPs["a"], "new", "10.0.0.9", true, "remove"},
	} {
		s, rec := snapshotWith(kube.Active)
		rec.Active = revisionTo("a")
		b := &rec.Active.Backends[0]
		if b.IP, b.FollowsPod = tc.routedTo, true; tc.ownsRoute {
			rec.Active.Owner = b.Pod.Owner()
		}
		s.runPod("a", tc.uid, tc.ip)
		got := "nothing"
		for _, f := range planNamespace(s).fixes {
			if got = "remove"; f.Want != nil && f.SkipStaging {
				got = f.Want.Backends[0].IP
			}
		}
		if got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestOnlyRoutedPodsAreLabelled(t *testing.T) {
	for labelled, want := range map[string]string{"": "0 0", "a": "1 0", "c": "1 1"} {
		s, _ := snapshotWith(kube.Active)
		s.runPod("b", "b", "10.0.0.9") // whose route does not fit it
		if labelled != "" {
			s.pods[labelled].Labels = map[string]string{kube.RoutedLabel: "outdated"}
		}
		if l := planLabels(s); fmt.Sprint(len(l.settled), len(l.unrouted)) != want {
			t.Errorf("with a label on %q: got %+v", labelled, l)
		}
	}
}
