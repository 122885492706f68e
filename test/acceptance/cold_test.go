package acceptance

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"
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
		func() {
			timed("cold", add)
			samples["in-function"] = append(samples["in-function"], s.lastRequestTime())
			timed("warm", add)
		},
		func() {
			timed("empty", func() error { return is("the answer", s.fetch("http://empty."+s.own+".svc"), "200 empty") })
		},
	}
	for b.Loop() {
		s.awaitZero("liveroute,empty")
		slices.Reverse(starts) // neither always goes first
		for _, start := range starts {
			// The kubelet looks at its containers once a second. Each start meets an idle node, anywhere in that second.
			time.Sleep(2*time.Second + rand.N(time.Second))
			start()
		}
	}
	// That second spreads the times evenly, so means say more than medians.
	means, variances := map[string]float64{}, map[string]float64{}
	for name, all := range samples {
		means[name], variances[name] = stat.MeanVariance(all, nil)
		b.Logf("%s: %.0f", name, slices.Sorted(slices.Values(all)))
		b.ReportMetric(means[name], name+"-ms")
	}
	b.ReportMetric(means["cold"]-means["empty"], "over-empty-ms")
	b.ReportMetric(math.Sqrt((variances["cold"]+variances["empty"])/float64(b.N)), "its-standard-error-ms")
	b.ReportMetric(means["cold"]/means["empty"], "cold/empty")
	b.ReportMetric(0, "ns/op")
}

// lastRequestTime returns the milliseconds that the newest instance logged for its last request.
func (s *site) lastRequestTime() float64 {
	pods := strings.Fields(s.kubectl("-n", s.own, "get", "pods", "-l", "serving.knative.dev/service=liveroute", "--sort-by=.metadata.creationTimestamp", "-o", "name"))
	var line struct{ MS float64 }
	s.ok(json.Unmarshal([]byte(s.kubectl("-n", s.own, "logs", pods[len(pods)-1], "-c", "user-container", "--tail=1")), &line))
	return line.MS
}
