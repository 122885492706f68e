package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/web"
	"github.com/liveroute/liveroute/kube/probe"
)

func checksIn(d *probe.Diagnosis) string {
	var all []string
	for _, f := range d.Findings() {
		all = append(all, f.Severity+" "+f.Check)
	}
	return strings.Join(all, ", ")
}

func TestWhatARoutesStateIsFoundAs(t *testing.T) {
	all := route.Replicas{Confirmed: 1, Total: 1}
	for name, tc := range map[string]struct {
		report probe.Report
		// The findings in a class that works, and in one that does not.
		working, broken string
	}{
		"ready":             {probe.Report{Replicas: all}, "", ""},
		"wrong certificate": {probe.Report{Replicas: all, Seen: probe.Seen{Warnings: route.Warnings{"not for that host"}}}, "warning certificate", ""},
		"pending":           {probe.Report{Detail: "the backend is not up"}, "warning pending", ""},
		"shadowed":          {probe.Report{Blocked: true}, "warning shadowed", ""},
		"its pod is gone":   {probe.Report{LostPod: true}, "error lost-pod", "error lost-pod"},
		"not asked":         {probe.Report{Unfinished: true}, "warning pending", ""},
	} {
		for works, want := range map[bool]string{true: tc.working, false: tc.broken} {
			var d probe.Diagnosis
			if noteStates(&d, "c", probe.Advice{}, works, []catalog.State{{Report: tc.report}}); checksIn(&d) != want {
				t.Errorf("%s: got %q, want %q", name, checksIn(&d), want)
			}
		}
	}
}

func TestManyPendingRoutesAreCounted(t *testing.T) {
	var d probe.Diagnosis
	states := make([]catalog.State, 100)
	for i := range states {
		states[i].Detail = fmt.Sprint(i)
	}
	noteStates(&d, "c", probe.Advice{}, true, states)
	if found := d.Findings(); len(found) != mostPending+1 || !strings.Contains(fmt.Sprint(found), "80 more") {
		t.Errorf("got %v", found)
	}
}

func TestWhichEvidenceACanaryGot(t *testing.T) {
	for name, tc := range map[string]struct {
		state          route.State
		by             route.Evidence
		onlyTraffic    string
		detail, checks string
	}{
		"all":          {route.Ready, route.ByAPI | route.ByTraffic, "", "", ""},
		"traffic only": {route.Ready, route.ByTraffic, "by choice", "by choice", ""},
		"the API only": {route.Ready, route.ByAPI, "", "a login", "warning evidence"},
		"shadowed":     {route.Pending, 0, "by choice", "the canary's requests do not reach it", "warning shadowed"},
	} {
		var d probe.Diagnosis
		var canary route.Canary
		out := routing.Outcome{MissingEvidence: "a login", Result: route.Result{Status: route.Status{State: tc.state, ConfirmedBy: tc.by, Replicas: &route.Replicas{}}}}
		if noteEvidence(&d, probe.Advice{WhyOnlyTraffic: tc.onlyTraffic}, &canary, out); canary.Detail != tc.detail || checksIn(&d) != tc.checks {
			t.Errorf("%s: got %q and %q", name, canary.Detail, checksIn(&d))
		}
	}
}

func TestWhereEventsBreakOff(t *testing.T) {
	type legs = map[web.EchoLeg]error
	refused := route.Unauthenticated.Errorf("unknown")
	for name, tc := range map[string]struct {
		trip           web.EchoTrip
		request, reply string
	}{
		"nowhere":                 {web.EchoTrip{Back: legs{web.EchoRequest: nil, web.EchoReplied: nil}}, "", ""},
		"at the sink":             {web.EchoTrip{Undelivered: legs{web.EchoRequest: errors.New("403")}}, "sink", ""},
		"without a Trigger":       {web.EchoTrip{}, "trigger", ""},
		"at the credential":       {web.EchoTrip{Back: legs{web.EchoRequest: refused}}, "trigger", ""},
		"at the function's reply": {web.EchoTrip{Back: legs{web.EchoRequest: nil}}, "", "reply"},
	} {
		for leg, want := range map[web.EchoLeg]string{web.EchoRequest: tc.request, web.EchoReplied: tc.reply} {
			if got := cmp.Or(breakOn(tc.trip, leg), &route.Finding{}).Check; got != want {
				t.Errorf("%s, %s: got %q, want %q", name, leg, got, want)
			}
		}
	}
}

func TestAMisreadKey(t *testing.T) {
	for _, tc := range []struct {
		host, path, hub      string
		hostRouting, misread bool
	}{
		{"", "/user/ada", "/", false, false},
		{"", "/ada.hub.example/user/ada", "/", false, true},
		{"", "/v1.0/user/ada", "/v1.0", false, false},
		{"ada.hub.example", "/user/ada", "/", true, false},
		{"user", "/ada", "/", true, true},
	} {
		server := route.Result{Route: route.Route{Host: tc.host, Path: tc.path}, Status: route.Status{Origin: route.OriginJupyterHub}}
		if got := misreadsKey(server, []route.Result{{Route: route.Route{Path: tc.hub}}}, tc.hostRouting); got != tc.misread {
			t.Errorf("%+v: got %t", tc, got)
		}
	}
}
