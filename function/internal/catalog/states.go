package catalog

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// withoutClass is the report on a route whose proxy cannot be asked.
var withoutClass = probe.Report{Detail: "its class is no longer configured"}

// Reports asks each class's prober about its routes, and returns the reports by the id of each revision. readOnly is as in probe.Serves.
func (c *Catalog) Reports(ctx context.Context, routes []*record.Record, readOnly bool) (map[string]probe.Report, error) {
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
		reports, err := class.States(ctx, byClass[class], readOnly)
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
	// LostAt is set if it is pending, and a sweep has announced that.
	LostAt time.Time
}

func (s State) of(result route.Result) route.Result {
	result.Status.LostAt = s.LostAt
	return WithState(result, s.Report)
}

// statesWithLosses returns the states of some of a tenant's routes, by the id of each revision.
func (c *Catalog) statesWithLosses(ctx context.Context, t *settings.Tenant, routes []*record.Record) (map[string]State, error) {
	reports, err := c.Reports(ctx, routes, false)
	states, pending := map[string]State{}, map[string]string{}
	for _, rec := range routes {
		report := reports[rec.Active.ID]
		if states[rec.Active.ID] = (State{Route: rec.Active.Route, Report: report}); !report.Passed() {
			pending[rec.ID] = rec.Active.ID
		}
	}
	if len(pending) == 0 || err != nil {
		return states, err
	}
	entries, _ := c.Journal.Read(ctx, t.Name, slices.Collect(maps.Keys(pending))...) // they are pending all the same
	for id, revision := range pending {
		state := states[revision]
		state.LostAt = entries.Get(id).LostAt()
		states[revision] = state
	}
	return states, nil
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
	states, err := c.statesWithLosses(ctx, t, table.Records)
	if err != nil {
		return nil, err
	}
	for _, rec := range table.Records {
		all = append(all, states[rec.Active.ID])
	}
	return all, nil
}
