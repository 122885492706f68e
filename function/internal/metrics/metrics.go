// Package metrics counts requests and times their phases, for Prometheus.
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
}

// New returns metrics that start at zero.
func New() *Metrics {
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
	}
	registry.MustRegister(m.requests, m.phases, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Count counts a request.
func (m *Metrics) Count(door, outcome string) { m.requests.WithLabelValues(door, outcome).Inc() }

// Time starts to time a phase, and returns the function that ends it.
func (m *Metrics) Time(phase Phase) (stop func()) {
	start := time.Now()
	return func() { m.phases.WithLabelValues(string(phase)).Observe(time.Since(start).Seconds()) }
}
