package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/liveroute/liveroute/kube/fair"
)

// Census counts the routes of each tenant whose journal can be read.
type Census func(context.Context) map[string]Count

// Count is one tenant's routes by their state, and how many events its sink is owed.
type Count struct {
	Routes map[string]int
	Owed   int
}

// censusFresh keeps scrapes, which need no token, from loading the API server.
const censusFresh = 5 * time.Second

var (
	routesDesc = prometheus.NewDesc("liveroute_routes", "Routes as their last request or sweep found them: ready, pending or lost.", []string{"tenant", "state"}, nil)
	owedDesc   = prometheus.NewDesc("liveroute_events_owed", "Routes whose last event the sink may not have.", []string{"tenant"}, nil)
)

type censusCollector struct {
	read Census
	last fair.Cache[struct{}, map[string]Count]
}

func (*censusCollector) Describe(descs chan<- *prometheus.Desc) {
	descs <- routesDesc
	descs <- owedDesc
}

func (c *censusCollector) Collect(out chan<- prometheus.Metric) {
	counts, _ := c.last.Load(context.Background(), "count the routes", struct{}{}, censusFresh, func(ctx context.Context) (map[string]Count, error) {
		ctx, cancel := context.WithTimeout(ctx, censusFresh)
		defer cancel()
		return c.read(ctx), nil
	})
	for tenant, count := range counts {
		for state, n := range count.Routes {
			out <- prometheus.MustNewConstMetric(routesDesc, prometheus.GaugeValue, float64(n), tenant, state)
		}
		out <- prometheus.MustNewConstMetric(owedDesc, prometheus.GaugeValue, float64(count.Owed), tenant)
	}
}
