package sweep

import (
	"testing"

	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

func TestRoutesOfEarlierFormatsComeToSelectTheirPod(t *testing.T) {
	for name, tc := range map[string]struct {
		routedTo, uid, ip string
		want              string
	}{
		"it stays":             {podIPs["a"], "a", podIPs["a"], "staged, as 10.0.0.1"},
		"it has moved":         {podIPs["a"], "a", "10.0.0.9", "at once, as 10.0.0.1"},
		"it has no address":    {podIPs["a"], "a", "", "at once, as 10.0.0.1"},
		"it had none":          {probe.Nowhere, "a", "10.0.0.9", "at once, as "},
		"another has its name": {podIPs["a"], "new", podIPs["a"], "removed"},
	} {
		s, rec := snapshotWith(record.Active)
		rec.Active = revisionTo("a")
		rec.Active.Backends[0].IP, rec.Active.Backends[0].PodIP = tc.routedTo, ""
		s.runPod("a", tc.uid, tc.ip)
		s.pods["a"].Labels = nil
		f, got := planNamespace(s).fixes[0], "removed"
		if f.Want != nil && f.Want.Backends[0].SelectsPod() && len(f.Unlabelled) == 1 {
			got = map[bool]string{false: "staged", true: "at once"}[f.SkipStaging] + ", as " + f.Want.Backends[0].PodIP
		}
		if got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestCopycats(t *testing.T) {
	for label, want := range map[string]int{"": 0, "c": 0, "a": 1, "of a pod before a restore": 0} {
		s, _ := snapshotWith(record.Active)
		s.pods["c"].Labels[kube.PodLabel] = label
		if got := podsWithCopiedLabel(s.pods); len(got) != want {
			t.Errorf("with the label %q: got %v", label, got)
		}
	}
}
