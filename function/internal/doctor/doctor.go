// Package doctor is the front door that finds what makes routes fail or crawl,
// and says the fix. It runs in the function, since only that has the function's
// rights and can reach the proxy's replicas.
package doctor

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/notes"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/function/internal/web"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// Name is the door's name in logs and metrics.
const Name = "doctor"

// Door serves POST /v1/doctor.
type Door struct {
	Routing  *routing.Service
	Store    *record.Store
	Settings *settings.Settings
	Echoes   *web.Echoes
	Held     notes.Held
}

// visit is one examination, of what one tenant uses.
type visit struct {
	Door
	*probe.Diagnosis
	tenant *settings.Tenant
	echo   *route.Echo
}

// Serve examines the cluster and each of the tenant's classes. A class without errors ends with a canary.
func (d Door) Serve(ctx context.Context, call *web.Call) error {
	done, err := fair.Turn(ctx, "diagnosis")
	if err != nil {
		return err
	}
	defer done()
	v := &visit{Door: d, tenant: call.Tenant, Diagnosis: &probe.Diagnosis{Kube: d.Store.Client}}
	hasRights := v.checkRights(ctx)
	v.checkKnative(ctx)
	for _, warning := range d.Settings.Warnings {
		v.Warn("settings", "Correct the name, or remove the variable.", "%s", warning)
	}
	var wg sync.WaitGroup
	canaries := make([]route.Canary, len(call.Tenant.Classes))
	for i, name := range slices.Sorted(slices.Values(call.Tenant.Classes)) {
		wg.Go(func() { canaries[i] = v.checkClass(ctx, d.Settings.Classes[name], hasRights) })
	}
	wg.Go(func() { v.checkLeftBehind(ctx) })
	wg.Go(func() { v.checkEvents(ctx) })
	wg.Go(func() { v.checkHub(ctx) })
	wg.Go(func() { v.checkActivity(ctx) })
	wg.Wait()
	canaries = slices.DeleteFunc(canaries, func(c route.Canary) bool { return c.Class == "" })
	return call.JSON(http.StatusOK, route.Diagnosis{Findings: v.Findings(), Canaries: canaries, Echo: v.echo})
}

// checkClass returns an empty canary unless one was tried, and went through.
func (v *visit) checkClass(ctx context.Context, c *settings.Class, hasRights bool) route.Canary {
	t := v.tenant
	needsHost := len(c.Tenants) > 1 || (t.Host == "" && len(t.Hosts) > 0)
	advice, ok := c.Diagnose(ctx, v.Diagnosis, probe.Tenant{Name: t.Name, Namespaces: t.Namespaces, Host: t.Host, NeedsHost: needsHost})
	if v.checkRoutes(ctx, c, advice, ok && hasRights); !ok || !hasRights {
		return route.Canary{}
	}
	return v.canary(ctx, c, advice)
}
