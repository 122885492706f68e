package catalog

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// withoutClass is the report on a route whose proxy cannot be asked.
var withoutClass = probe.Report{Detail: "its class is no longer configured"}

// states asks each class's prober about its routes, and returns the reports by the id of each revision.
func (c *Catalog) states(ctx context.Context, routes []*record.Record) (map[string]probe.Report, error) {
	states, byClass := map[string]probe.Report{}, map[*settings.Class][]*record.Record{}
	for _, rec := range routes {
		if class := c.Settings.Classes[rec.Active.Route.Class]; class == nil {
			states[rec.Active.ID] = withoutClass
		} else {
			byClass[class] = append(byClass[class], rec)
		}
	}
	var mu sync.Mutex // guards states
	return states, fair.Each(ctx, slices.Collect(maps.Keys(byClass)), func(ctx context.Context, _ int, class *settings.Class) error {
		reports, err := class.States(ctx, byClass[class])
		mu.Lock()
		defer mu.Unlock()
		for i, report := range reports {
			states[byClass[class][i].Active.ID] = report
		}
		return err
	})
}

// State is a route, with what get would say of it.
type State struct {
	route.Route
	probe.Report
}

// States returns those of a tenant's routes in a class.
func (c *Catalog) States(ctx context.Context, t *settings.Tenant, class string) (all []State, _ error) {
	var table Table
	err := c.EachRecord(ctx, t, record.Selection{Tenant: t.Name}, func(rec *record.Record) {
		if rec.Active.Route.Class == class {
			table.Add(rec)
		}
	})
	if err != nil {
		return nil, err
	}
	reports, err := c.Settings.Classes[class].States(ctx, table.Records)
	for i, report := range reports {
		all = append(all, State{table.Records[i].Active.Route, report})
	}
	return all, err
}
