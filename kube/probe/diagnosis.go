package probe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// Diagnosis gathers the findings of checks that run side by side.
type Diagnosis struct {
	Kube *kube.Client

	mu       sync.Mutex
	findings []route.Finding
}

// Tenant is what a proxy's diagnosis knows of the tenant that asks.
type Tenant struct {
	Name string
	// Namespaces are those that are named in full. The first is the default.
	Namespaces []string
	// Host is its routes' default. NeedsHost is set if it may have no route without one.
	Host      string
	NeedsHost bool
}

// Advice is what a proxy tells the doctor about trying a route on it.
type Advice struct {
	// CanaryHost is empty where the tenant's own default will do.
	CanaryHost string
	// WhyOnlyTraffic is set if that is all the evidence that the class gets.
	WhyOnlyTraffic string
	// Subject is what a sentence calls the proxy.
	Subject string
	// These are the fixes for a route that is not served, is slow, is shadowed, or has a wrong certificate.
	Unserved, Slow, Shadowed, Certificate string
	// Features are routes that not every proxy of its kind can serve, by name. They lead to CanaryTarget, and lack a class and a host.
	Features map[string]route.Route
}

// FixAPIServer goes with a call to the API server that has failed.
const FixAPIServer = "Check that the function's pod can reach the API server."

// Fail notes what makes routes fail. It returns false, for a check to return.
func (d *Diagnosis) Fail(check, fix, format string, args ...any) bool {
	d.note(route.Finding{Check: check, Severity: "error", Detail: fmt.Sprintf(format, args...), Fix: fix})
	return false
}

// Warn notes what is probably not meant.
func (d *Diagnosis) Warn(check, fix, format string, args ...any) {
	d.note(route.Finding{Check: check, Severity: "warning", Detail: fmt.Sprintf(format, args...), Fix: fix})
}

func (d *Diagnosis) note(f route.Finding) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.findings = append(d.findings, f)
}

// Findings returns each finding once, with the errors first. All checks must have ended.
func (d *Diagnosis) Findings() []route.Finding {
	slices.SortFunc(d.findings, func(a, b route.Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Check, b.Check), cmp.Compare(a.Detail, b.Detail))
	})
	return append([]route.Finding{}, slices.Compact(d.findings)...)
}

// CheckCRDs reports whether the cluster has some resources.
func (d *Diagnosis) CheckCRDs(ctx context.Context, fix, apiVersion string, plurals ...string) bool {
	served, err := d.Kube.Served(ctx, apiVersion)
	if err != nil {
		return d.Fail("api-server", FixAPIServer, "%v", err)
	}
	missing := slices.DeleteFunc(slices.Clone(plurals), func(plural string) bool {
		return slices.ContainsFunc(served, func(res metav1.APIResource) bool { return res.Name == plural })
	})
	if len(missing) > 0 {
		return d.Fail("crds", fix, "the cluster lacks %s in %s", strings.Join(missing, ", "), apiVersion)
	}
	return true
}
