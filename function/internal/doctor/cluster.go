package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"knative.dev/networking/pkg/apis/networking"
	"knative.dev/serving/pkg/apis/serving"
	servingv1 "knative.dev/serving/pkg/apis/serving/v1"

	"github.com/liveroute/liveroute/function/internal/notes"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

func (v *visit) checkRights(ctx context.Context) bool {
	ok := true
	need := func(namespace, role string, rights []kube.Right) {
		denied, err := v.Store.Denied(ctx, namespace, rights)
		if err != nil {
			ok = v.Fail("api-server", probe.FixAPIServer, "%v", err)
		} else if len(denied) > 0 {
			ok = v.Fail("rights", "Name that namespace in the chart's values, or bind the ClusterRole "+role+" to the function's ServiceAccount there.",
				"in namespace %s, the function may not %s", namespace, strings.Join(denied, ", "))
		}
	}
	for _, namespace := range v.tenant.Namespaces {
		need(namespace, "liveroute-routes", v.routeRights(namespace))
	}
	if v.tenant.Patterns != nil {
		denied, _ := v.Store.Denied(ctx, settings.ByPattern, v.routeRights(settings.ByPattern))
		if len(denied) > 0 {
			ok = v.Fail("rights", "Set the chart's value allNamespaces, or add the component all-namespaces.",
				"for the pattern %s, the function must be able to %s in all namespaces", v.tenant.Patterns[0], strings.Join(denied, ", "))
		}
	}
	for _, name := range v.tenant.Classes {
		if c := v.Settings.Classes[name]; c.ServiceName != "" {
			need(c.ServiceNamespace, "liveroute-traefik", kube.Rights(kube.EndpointSlices, "list"))
		}
	}
	if denied, _ := v.Store.Denied(ctx, v.tenant.Namespaces[0], kube.Rights(kube.Events, "create")); len(denied) > 0 && ok {
		v.Warn("rights", "Bring the ClusterRole liveroute-routes up to date.", "the function may not create events, so a lost route leaves none on its owner")
	}
	need(v.Settings.Namespace, "liveroute-notes", kube.Rights(notes.Leases, "list", "create", "update"))
	if v.Settings.Claims {
		need(v.Settings.Namespace, "liveroute-claims", kube.Rights(record.ConfigMaps, "get", "list", "create", "update", "delete"))
	}
	return ok
}

var knativeServices = kube.Resource{APIVersion: servingv1.SchemeGroupVersion.String(), Kind: "Service", Plural: "services"}

func (v *visit) checkKnative(ctx context.Context) {
	name := v.Settings.KnativeService
	if name == "" {
		return
	}
	var service servingv1.Service
	if exists, err := v.Store.Get(ctx, knativeServices, v.Settings.Namespace, name, &service); !exists {
		v.Warn("knative", "Bind the ClusterRole liveroute-self to the function's ServiceAccount in its own namespace.",
			"the Knative Service %s was not checked: %v", name, cmp.Or(err, errors.New("it does not exist")))
		return
	}
	if service.Labels[networking.VisibilityLabelKey] != serving.VisibilityClusterLocal {
		v.Warn("knative-public", "Label it "+networking.VisibilityLabelKey+"="+serving.VisibilityClusterLocal+".",
			"the Knative Service %s can be reached from outside the cluster", name)
	}
	spec := service.Spec.Template.Spec
	for _, seconds := range []*int64{spec.TimeoutSeconds, spec.ResponseStartTimeoutSeconds} {
		if seconds != nil && *seconds > 0 && time.Duration(*seconds)*time.Second <= v.Settings.Timeout {
			v.Warn("knative-timeout", "Raise its timeoutSeconds, or lower LIVEROUTE_TIMEOUT.",
				"Knative gives up after %d s, before the function's own answer at %s", *seconds, v.Settings.Timeout)
		}
	}
}

func (v *visit) routeRights(scope string) (rights []kube.Right) {
	for _, kinds := range v.Store.KindsIn(scope) {
		rights = append(rights, slices.DeleteFunc(kinds.Rights(), func(r kube.Right) bool { return slices.Contains(rights, r) })...)
	}
	return rights
}
