// Package doctor is the front door that finds what makes routes fail or crawl,
// and says the fix. It runs in the function, since only that has the function's
// rights and can reach Traefik's API.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/bounded"
	"github.com/liveroute/liveroute/function/internal/echo"
	"github.com/liveroute/liveroute/function/internal/held"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/function/internal/web"
	"github.com/liveroute/liveroute/kube"
)

// Name is the door's name in logs and metrics.
const Name = "doctor"

// Door serves POST /v1/doctor.
type Door struct {
	Routing  *routing.Service
	Kube     *kube.Client
	Settings *settings.Settings
	Echoes   *echo.Waiters
	Held     held.Register
}

// visit is one examination, of what one tenant uses.
type visit struct {
	Door
	tenant *settings.Tenant

	mu sync.Mutex // guards the diagnosis
	route.Diagnosis
}

// Serve examines the cluster and each of the tenant's classes. A class without errors ends with a canary.
func (d Door) Serve(ctx context.Context, call *web.Call) error {
	done, err := bounded.Turn(ctx, "diagnosis")
	if err != nil {
		return err
	}
	defer done()
	v := &visit{Door: d, tenant: call.Tenant, Diagnosis: route.Diagnosis{Findings: []route.Finding{}, Canaries: []route.Canary{}}}
	hasRights := v.checkRights(ctx)
	v.checkKnative(ctx)
	for _, warning := range d.Settings.Warnings {
		v.warn("settings", "Correct the name, or remove the variable.", "%s", warning)
	}
	var wg sync.WaitGroup
	for _, name := range call.Tenant.Classes {
		wg.Go(func() { v.checkClass(ctx, d.Settings.Classes[name], hasRights) })
	}
	wg.Go(func() { v.checkOtherOutputs(ctx) })
	wg.Go(func() { v.checkEvents(ctx) })
	wg.Go(func() { v.checkHub(ctx) })
	wg.Go(func() { v.checkActivity(ctx) })
	v.checkPods(ctx)
	wg.Wait()
	slices.SortFunc(v.Findings, func(a, b route.Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Check, b.Check), cmp.Compare(a.Detail, b.Detail))
	})
	slices.SortFunc(v.Canaries, func(a, b route.Canary) int { return cmp.Compare(a.Class, b.Class) })
	v.Findings = slices.Compact(v.Findings)
	return call.JSON(http.StatusOK, v.Diagnosis)
}

func (v *visit) checkClass(ctx context.Context, c *settings.Class, hasRights bool) {
	var host string
	var ok bool
	if c.Gateway != nil {
		host, ok = v.checkGateway(ctx, c)
	} else {
		hasCRDs := v.checkCRDs(ctx, fixTraefikCRDs, kube.IngressRoutes.APIVersion, kindsOfBothLines...)
		host, ok = v.canaryHostOnTraefik(c), v.checkTraefik(ctx, c) && hasCRDs
	}
	if ok && hasRights {
		v.checkByTraffic(ctx, c)
		v.canary(ctx, c, host)
	}
}

// fail notes what makes routes fail. It returns false, for a check to return.
func (v *visit) fail(check, fix, format string, args ...any) bool {
	v.note("error", check, fix, fmt.Sprintf(format, args...))
	return false
}

func (v *visit) warn(check, fix, format string, args ...any) {
	v.note("warning", check, fix, fmt.Sprintf(format, args...))
}

func (v *visit) note(severity, check, fix, detail string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.Findings = append(v.Findings, route.Finding{Check: check, Severity: severity, Detail: detail, Fix: fix})
}
