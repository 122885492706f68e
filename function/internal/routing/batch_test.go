package routing

import (
	"slices"
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik"
)

func TestAFailedDeleteHasTheAddsThatItMayStopSentAgain(t *testing.T) {
	outage, quota := route.Unavailable.Errorf("down"), route.AsProblem(overQuota("full"))
	for name, tc := range map[string]struct {
		delete, add *route.Problem
		want        route.Reason
	}{
		"a quota, beside a delete that failed":      {outage, quota, route.Unavailable},
		"a conflict, beside a delete that failed":   {outage, route.Conflict.Errorf("taken"), route.Unavailable},
		"a forbidden target":                        {outage, route.Forbidden.Errorf("not yours"), route.Forbidden},
		"a quota, beside a delete that went well":   {nil, quota, route.Forbidden},
		"a quota, beside a delete that was refused": {route.Invalid.Errorf("no path"), quota, route.Forbidden},
	} {
		answers := []route.Answer{{Problem: tc.add}, {Problem: tc.delete}}
		if blameFailedDeletes([]Entry{{Add: &route.Route{}}, {}}, answers); answers[0].Problem.Reason != tc.want || answers[1].Problem != tc.delete {
			t.Errorf("%s: got %v", name, answers)
		}
	}
}

func TestTheReportOfSeveralClasses(t *testing.T) {
	of := func(confirmed, total int) probe.Report {
		return probe.Report{Replicas: route.Replicas{Confirmed: confirmed, Total: total}}
	}
	for _, tc := range [][3]probe.Report{{{}, of(2, 2), of(2, 2)}, {of(2, 2), of(1, 1), of(3, 3)}, {of(2, 2), of(0, 1), of(0, 1)}, {of(1, 2), of(1, 1), of(1, 2)}} {
		if got := merge(tc[0], tc[1]); got.Replicas != tc[2].Replicas {
			t.Errorf("%v and %v: got %v", tc[0].Replicas, tc[1].Replicas, got.Replicas)
		}
	}
}

func TestEntriesAtOddsWithAnEarlierOne(t *testing.T) {
	both := []string{"websecure"}
	secure := &settings.Class{Renderer: &record.Renderer{Output: &traefik.Config{TLS: &traefik.TLS{}, EntryPoints: both, PassthroughEntryPoints: both}}}
	s := &Service{Settings: &settings.Settings{Classes: map[string]*settings.Class{"c": secure}}}
	add := func(protocol route.Protocol, host, path string) Entry {
		return Entry{Request: Request{Tenant: tenant}, Add: &route.Route{Protocol: protocol, Host: host, Path: path, Target: "app:443"}}
	}
	web, passthrough := add(route.HTTP, "a.example", "/"), add(route.Passthrough, "a.example", "")
	deleteWeb := Entry{Request: Request{Tenant: tenant}, Delete: route.Ref{Host: "a.example", Path: "/"}}
	for name, tc := range map[string]struct {
		entries []Entry
		want    []route.Reason
	}{
		"TLS ended and passed through": {[]Entry{web, passthrough, add(route.HTTP, "a.example", "/b")}, []route.Reason{"", route.Conflict, ""}},
		"the other way round":          {[]Entry{passthrough, web}, []route.Reason{"", route.Conflict}},
		"for another host":             {[]Entry{web, add(route.Passthrough, "b.example", "")}, []route.Reason{"", ""}},
		"in place of a deleted route":  {[]Entry{deleteWeb, passthrough}, []route.Reason{"", ""}},
		"one route twice":              {[]Entry{deleteWeb, web}, []route.Reason{"", route.Invalid}},
	} {
		answers, _ := s.admitEntries(tc.entries)
		got := make([]route.Reason, len(answers))
		for i, answer := range answers {
			if answer.Problem != nil {
				got[i] = answer.Problem.Reason
			}
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
