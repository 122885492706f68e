// Package metrics is what Prometheus reads. An instance may end a minute after its last request, so what alerts need is a time, or is read from the cluster.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Phase is a part of the operation.
type Phase string

// The phases. A change goes through the first two more than once.
const (
	Write   Phase = "write"
	Confirm Phase = "confirm"
	Emit    Phase = "emit"
)

// Metrics are those of one instance. No label holds a caller's text.
type Metrics struct {
	// Handler serves them.
	Handler  http.Handler
	requests *prometheus.CounterVec
	phases   *prometheus.HistogramVec
	// failedAdds and lastFailedAdd are by tenant and reason, and lastSweep by tenant.
	failedAdds               *prometheus.CounterVec
	lastFailedAdd, lastSweep *prometheus.GaugeVec
}

// New returns metrics that start at zero, beside a census of the routes.
func New(census Census) *Metrics {
	registry := prometheus.NewRegistry()
	m := &Metrics{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8}),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "liveroute_requests_total", Help: "Requests by front door and outcome: ok, a problem's reason, or HungUp.",
		}, []string{"door", "outcome"}),
		phases: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "liveroute_phase_duration_seconds", Help: "Time to write objects, to confirm them on Traefik, and to emit an event.",
			Buckets: prometheus.ExponentialBuckets(0.002, 2, 15),
		}, []string{"phase"}),
		failedAdds: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "liveroute_failed_adds_total", Help: "Adds that did not make their route ready, by a problem's reason or Pending.",
		}, []string{"tenant", "reason"}),
		lastFailedAdd: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "liveroute_last_failed_add_timestamp_seconds", Help: "When this instance last had such an add.",
		}, []string{"tenant", "reason"}),
		lastSweep: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "liveroute_last_complete_sweep_timestamp_seconds", Help: "When this instance last completed a sweep of the tenant.",
		}, []string{"tenant"}),
	}
	registry.MustRegister(m.requests, m.phases, m.failedAdds, m.lastFailedAdd, m.lastSweep, &censusCollector{read: census},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Count counts a request.
func (m *Metrics) Count(door, outcome string) { m.requests.WithLabelValues(door, outcome).Inc() }

// FailAdd counts an add that has not made its route ready.
func (m *Metrics) FailAdd(tenant, reason string) {
	m.failedAdds.WithLabelValues(tenant, reason).Inc()
	m.lastFailedAdd.WithLabelValues(tenant, reason).SetToCurrentTime()
}

// CompleteSweep notes the time.
func (m *Metrics) CompleteSweep(tenant string) {
	m.lastSweep.WithLabelValues(tenant).SetToCurrentTime()
}

// Time starts to time a phase, and returns the function that ends it.
func (m *Metrics) Time(phase Phase) (stop func()) {
	start := time.Now()
	return func() { m.phases.WithLabelValues(string(phase)).Observe(time.Since(start).Seconds()) }
}
