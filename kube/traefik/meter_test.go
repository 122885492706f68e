package traefik

import (
	"fmt"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

const meteredID = "h0123456789abcdef0123456"

func marksIn(t *testing.T, metrics string) []probe.Mark {
	t.Helper()
	totals, err := readTotals(strings.NewReader("# TYPE traefik_config_reloads_total counter\ntraefik_config_reloads_total 1\n" + metrics))
	if err != nil {
		t.Fatal(err)
	}
	found := counters{}
	found.add("replica", totals)
	split := &record.Revision{Route: route.Route{Protocol: route.HTTP, Namespace: "ns"}, Backends: []record.Backend{{Service: "web", Port: 80}, {IP: "10.0.0.1"}}}
	return found.marksOf(&record.Record{Namespace: "ns", ID: meteredID, Active: split})
}

func TestWhatCountsAsActivity(t *testing.T) {
	const own = "ns-lr-" + meteredID + "-0a1b@kubernetescrd"
	for _, tc := range []struct {
		service, protocol, method, code string
		counts                          bool
	}{
		{own, "http", "GET", "200", true},
		{own, "websocket", "GET", "0", true},
		{own, "websocket", "GET", "101", true},
		{own, "grpc", "POST", "0", true},
		{own, "sse", "POST", "200", true},
		{"ns_lr-" + meteredID + "_0@kubernetescrd", "http", "GET", "204", true},
		{"ns-web-80@kubernetescrd", "http", "GET", "200", true},
		{own, "http", "GET", "302", false},
		{own, "http", "GET", "403", false},
		{own, "http", "GET", "502", false},
		{own, "grpc", "POST", "14", false},
		{own, "sse", "GET", "200", false},
		{"ns-lr-" + meteredID + "-abc-errors-errorpage-service@kubernetescrd", "http", "GET", "200", false},
		{"other-lr-" + meteredID + "-80@kubernetescrd", "http", "GET", "200", false},
		{"ns-web-80@kubernetes", "http", "GET", "200", false},
		{"ns-lr-hffffffffffffffffffffff0-0a1b@kubernetescrd", "http", "GET", "200", false},
	} {
		line := fmt.Sprintf("%s{code=%q,method=%q,protocol=%q,service=%q} 3", series[1], tc.code, tc.method, tc.protocol, tc.service)
		if got := marksIn(t, line); (len(got) == 1) != tc.counts {
			t.Errorf("%s gave the marks %v", line, got)
		}
	}
}

func TestTheSameCountAfterARestartIsAnotherMark(t *testing.T) {
	const labels = `{code="200",method="GET",protocol="http",service="ns-web-80@kubernetescrd"} `
	marks := func(seconds string) string {
		return marksIn(t, series[0]+labels+seconds+"\n"+series[1]+labels+"1")[0].Value
	}
	if first := marks("0.0012"); first != marks("0.0012") || first == marks("0.0013") {
		t.Errorf("got %s, %s and %s", first, marks("0.0012"), marks("0.0013"))
	}
}

func FuzzReadTotals(f *testing.F) {
	f.Add("404 page not found\n")
	f.Add(series[1] + `{code="200",service="a@kubernetescrd"} NaN`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := readTotals(strings.NewReader(text)); err == nil && !strings.Contains(text, "traefik_") {
			t.Errorf("%q passes for Traefik's metrics", text)
		}
	})
}
