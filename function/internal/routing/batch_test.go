package routing

import (
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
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
