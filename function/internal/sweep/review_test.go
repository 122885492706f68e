package sweep

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/journal"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

func TestJudge(t *testing.T) {
	rec := &record.Record{Active: &record.Revision{ID: "a"}}
	reports := [5]probe.Report{
		{Replicas: route.Replicas{Confirmed: 2, Total: 2}},
		{Replicas: route.Replicas{Confirmed: 1, Total: 2}, Refuted: true},
		{Replicas: route.Replicas{Confirmed: 1, Total: 2}, Unasked: true},
		{Replicas: route.Replicas{Total: 2}, Unasked: true},
		{Replicas: route.Replicas{Total: 2}}, // both gave no evidence either way
	}
	for name, tc := range map[string]struct {
		entry journal.Entry
		want  [5]verdict
	}{
		"never announced":     {journal.Entry{}, [5]verdict{owed, asAnnounced, unknown, unknown, asAnnounced}},
		"ready":               {journal.Entry{Said: journal.Ready("a")}, [5]verdict{asAnnounced, owed, unverified, unknown, unknown}},
		"another revision":    {journal.Entry{Said: journal.Ready("b")}, [5]verdict{owed, owed, unknown, unknown, unknown}},
		"lost":                {journal.Entry{Said: journal.Lost}, [5]verdict{owed, asAnnounced, unknown, unknown, asAnnounced}},
		"deleted":             {journal.Entry{Said: journal.Deleted}, [5]verdict{owed, asAnnounced, unknown, unknown, asAnnounced}},
		"an unheard delete":   {journal.Entry{Said: journal.Deleted, Unheard: true}, [5]verdict{owed, owed, unknown, unknown, unknown}},
		"its sender was lost": {journal.Entry{Said: journal.Ready("a"), Saying: []journal.Statement{journal.Lost}}, [5]verdict{owed, owed, unknown, unknown, unknown}},
	} {
		for i, report := range reports {
			if got := judge(tc.entry, rec, report, false); got != tc.want[i] {
				t.Errorf("%s, report %d: got %d, want %d", name, i, got, tc.want[i])
			}
		}
	}
	for said, want := range map[string]verdict{"a": owed, "before": unknown} {
		if got := judge(journal.Entry{Said: journal.Ready(said)}, rec, reports[1], true); got != want {
			t.Errorf("just after a request, with %s announced: got %d, want %d", said, got, want)
		}
	}
}

func TestPlanReviewOfARouteWithoutARecord(t *testing.T) {
	all, tenant := &settings.Settings{Classes: map[string]*settings.Class{"c": {}}}, &settings.Tenant{Namespaces: []string{"first", "second"}}
	in := func(namespace, class string) *route.Result {
		return &route.Result{Route: route.Route{Namespace: namespace, Class: class}}
	}
	ready := journal.Ready("a")
	for name, tc := range map[string]struct {
		entry journal.Entry
		left  error
		want  string // in the first namespace, and in the second
	}{
		"collected":                 {journal.Entry{Route: in("second", "c"), Said: ready}, nil, "[ gone]"},
		"lost, and then collected":  {journal.Entry{Route: in("first", "c"), Said: journal.Lost}, nil, "[gone ]"},
		"an unheard end":            {journal.Entry{Route: in("first", ""), Said: journal.Deleted, Unheard: true}, nil, "[gone ]"},
		"never announced":           {journal.Entry{Route: in("first", "c")}, nil, "[forgotten ]"},
		"without its class":         {journal.Entry{Route: in("first", "old"), Said: ready}, nil, "[forgotten ]"},
		"gone from a former place":  {journal.Entry{Route: in("former", "c"), Said: ready}, nil, "[gone ]"},
		"still in a former place":   {journal.Entry{Route: in("former", "c"), Said: ready}, errors.New("left"), "[ ]"},
		"ended within the hour":     {journal.Entry{Said: journal.Deleted, Since: now.Add(-time.Minute)}, nil, "[ ]"},
		"ended before the last one": {journal.Entry{Said: journal.Deleted, Since: now.Add(-2 * time.Hour)}, nil, "[forgotten forgotten]"},
	} {
		var got [2]string
		for i, scope := range tenant.Namespaces {
			todo := planReview(all, tenant, scope, map[string]journal.Entry{"id": tc.entry}, nil, map[string]catalog.LeftBehind{"id": {Err: tc.left}}, now)
			if e, written := todo.entries["id"]; written && e.Route == nil {
				got[i] = "forgotten"
			} else if len(todo.gone) > 0 {
				got[i] = "gone"
			}
		}
		if fmt.Sprint(got) != tc.want {
			t.Errorf("%s: got %q, want %s", name, got, tc.want)
		}
	}
}
