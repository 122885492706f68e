// Package catalog finds a tenant's routes, and gets and lists them. It changes none.
package catalog

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/activity"
	"github.com/liveroute/liveroute/function/internal/journal"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// Catalog reads routes. It keeps nothing past a request.
type Catalog struct {
	Store    *record.Store
	Settings *settings.Settings
	Activity *activity.Keeper
	Journal  journal.Journal

	dataKept *atomic.Int64 // by all Tables
}

// New returns the catalog of a store's routes.
func New(store *record.Store, s *settings.Settings) *Catalog {
	return &Catalog{store, s, &activity.Keeper{Store: store, Settings: s}, journal.Journal{Kube: store.Client, Namespace: s.Namespace}, new(atomic.Int64)}
}

// Get returns a tenant's route, with its state as the proxy gives it now.
func (c *Catalog) Get(ctx context.Context, t *settings.Tenant, id string) (route.Result, error) {
	notFound := route.NotFound.Errorf("no route has the id %s", route.Quote(id))
	if !route.ValidID(id) {
		return route.Result{}, notFound
	}
	rec, err := c.Find(ctx, t, "", id)
	if err != nil {
		return route.Result{}, err
	}
	if !rec.Phase().Routed() {
		return route.Result{}, notFound
	}
	result := c.Current(ctx, rec.Record)
	result.Status.LastActivity = c.lastActivity(ctx, t, rec.Record)
	states, err := c.statesWithLosses(ctx, t, []*record.Record{rec.Record})
	return states[rec.Active.ID].of(result), err
}

func (c *Catalog) lastActivity(ctx context.Context, t *settings.Tenant, rec *record.Record) time.Time {
	return c.Activity.BeginForFew(ctx, t, rec.Active.Route.Class).Note(ctx, []*record.Record{rec}).Last(rec)
}

// Describe returns a revision's result, without a state.
func (c *Catalog) Describe(ctx context.Context, rev *record.Revision) (result route.Result, addressKnown bool) {
	result = route.Result{ID: rev.Route.Identity().ID(), Route: rev.Route, Status: route.Status{Revision: rev.ID, Origin: rev.Origin, Change: rev.Change}}
	for _, b := range rev.PodBackends() {
		result.Status.Pods = append(result.Status.Pods, route.Pod{Name: b.Pod.Name, UID: string(b.Pod.UID), IP: b.Address()})
	}
	result.Status.URL, addressKnown = c.Settings.URL(ctx, rev)
	return result, addressKnown
}

// Current describes the route that a record holds, if any.
func (c *Catalog) Current(ctx context.Context, rec *record.Record) (result route.Result) {
	if rec.Phase().Routed() {
		result, _ = c.Describe(ctx, rec.Active)
	}
	return result
}

// WithState returns a result with what the replicas just said.
func WithState(result route.Result, report probe.Report) route.Result {
	result.Status.State, result.Status.Detail, result.Status.Warnings = route.Pending, report.Detail, result.Warnings()
	if report.Detail != withoutClass.Detail {
		result.Status.Replicas = &report.Replicas
	}
	if report.Passed() {
		result.Status.State, result.Status.ConfirmedBy, result.Status.Warnings = route.Ready, report.By, result.Status.Warnings.With(report.Warnings...)
	}
	return result
}
