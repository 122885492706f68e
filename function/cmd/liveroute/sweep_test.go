package main

import (
	"fmt"
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/record"
)

func TestIsLastSweep(t *testing.T) {
	type report = route.SweepReport
	some, stuck := []string{"a"}, []string{"a: not confirmed"}
	for name, tc := range map[string]struct {
		before, now        report
		afterUpgrade, want bool
	}{
		"complete":                    {now: report{Complete: true, Repaired: some}, want: true},
		"the first that is not":       {now: report{Warnings: stuck}},
		"the same fault again":        {before: report{Warnings: stuck}, now: report{Warnings: stuck}, want: true},
		"another fault":               {before: report{Warnings: stuck}, now: report{Warnings: []string{"b: not confirmed"}}},
		"the same fault, and repairs": {before: report{Warnings: stuck}, now: report{Warnings: stuck, Repaired: some}},
		"an older function":           {now: report{Complete: true}, afterUpgrade: true},
		"an upgrade's repairs":        {now: report{Complete: true, Format: record.Format, Repaired: some}, afterUpgrade: true},
		"an upgrade's end":            {now: report{Complete: true, Format: record.Format}, afterUpgrade: true, want: true},
	} {
		if got := isLastSweep(tc.before, tc.now, tc.afterUpgrade); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestSweepsAddUp(t *testing.T) {
	first := route.SweepReport{Checked: 3, Repaired: []string{"b", "a"}, Orphans: 1, Warnings: []string{"c: not confirmed"}}
	all := addUp(first, route.SweepReport{Checked: 3, Repaired: []string{"a", "c"}, Orphans: 2, Complete: true})
	if got := fmt.Sprint(all.Checked, all.Repaired, all.Orphans, all.Complete, all.Warnings); got != "3 [a b c] 3 true []" {
		t.Errorf("got %s", got)
	}
}
