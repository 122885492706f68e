package acceptance

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

const emptyApp = `{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: empty, labels: {networking.knative.dev/visibility: cluster-local}},
  spec: {template: {metadata: {annotations: {autoscaling.knative.dev/window: 6s}},
    spec: {containers: [{image: %q, args: [empty], readinessProbe: {httpGet: {path: /}}, resources: {requests: {cpu: 100m}}}]}}}}`

// BenchmarkFromZero times what a caller waits for through Knative's ingress: a first add, and an empty app's first answer.
func BenchmarkFromZero(b *testing.B) {
	s := newSite(b)
	s.apply(s.own, emptyApp, s.puppetImage)
	s.kubectl("-n", s.own, "wait", "--for=condition=Ready", "ksvc/empty", "--timeout="+patience.String())
	samples := map[string][]float64{}
	timed := func(name string, call func() error) {
		start := time.Now()
		s.ok(call())
		samples[name] = append(samples[name], float64(time.Since(start).Microseconds())/1000)
	}
	add := func() error {
		_, err := s.api.Add(s.ctx, s.hub.route(fmt.Sprint("/user/", time.Now().UnixNano())))
		return err
	}
	starts := []func(){
		func() { timed("cold", add); timed("warm", add) },
		func() {
			timed("empty", func() error { return is("the answer", s.fetch("http://empty."+s.own+".svc"), "200 empty") })
		},
	}
	for b.Loop() {
		s.awaitZero("liveroute,empty")
		slices.Reverse(starts) // neither always goes first
		for _, start := range starts {
			start()
		}
	}
	medians := map[string]float64{}
	for name, all := range samples {
		slices.Sort(all)
		medians[name] = all[len(all)/2]
		b.Logf("%s: %.0f", name, all)
		b.ReportMetric(medians[name], name+"-ms")
	}
	b.ReportMetric(medians["cold"]-medians["empty"], "over-empty-ms")
	b.ReportMetric(medians["cold"]/medians["empty"], "cold/empty")
	b.ReportMetric(0, "ns/op")
}
