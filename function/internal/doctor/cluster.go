package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"knative.dev/networking/pkg/apis/networking"
	"knative.dev/serving/pkg/apis/serving"
	servingv1 "knative.dev/serving/pkg/apis/serving/v1"

	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// kindsOfBothLines are those that Traefik watches. It waits forever for one that is missing.
var kindsOfBothLines = []string{
	"ingressroutes", "ingressroutetcps", "ingressrouteudps", "middlewares", "middlewaretcps",
	"serverstransports", "tlsoptions", "tlsstores", "traefikservices",
}

const (
	fixAPIServer   = "Check that the function's pod can reach the API server."
	fixTraefikCRDs = "Install the CRDs of your Traefik version, and restart Traefik."
)

func (v *visit) checkCRDs(ctx context.Context, fix, apiVersion string, plurals ...string) bool {
	served, err := v.Kube.Served(ctx, apiVersion)
	if err != nil {
		return v.fail("api-server", fixAPIServer, "%v", err)
	}
	missing := slices.DeleteFunc(slices.Clone(plurals), func(plural string) bool {
		return slices.ContainsFunc(served, func(res metav1.APIResource) bool { return res.Name == plural })
	})
	if len(missing) > 0 {
		return v.fail("crds", fix, "the cluster lacks %s in %s", strings.Join(missing, ", "), apiVersion)
	}
	return true
}

func (v *visit) checkRights(ctx context.Context) bool {
	ok := true
	need := func(namespace, role string, rights []kube.Right) {
		denied, err := v.Kube.Denied(ctx, namespace, rights)
		if err != nil {
			ok = v.fail("api-server", fixAPIServer, "%v", err)
		} else if len(denied) > 0 {
			ok = v.fail("rights", "Name that namespace in the chart's values, or bind the ClusterRole "+role+" to the function's ServiceAccount there.",
				"in namespace %s, the function may not %s", namespace, strings.Join(denied, ", "))
		}
	}
	for _, namespace := range v.tenant.Namespaces {
		need(namespace, "liveroute-routes", v.routeRights(namespace))
	}
	if v.tenant.Patterns != nil {
		denied, _ := v.Kube.Denied(ctx, settings.ByPattern, v.routeRights(settings.ByPattern))
		if len(denied) > 0 {
			ok = v.fail("rights", "Set the chart's value allNamespaces, or add the component all-namespaces.",
				"for the pattern %s, the function must be able to %s in all namespaces", v.tenant.Patterns[0], strings.Join(denied, ", "))
		}
	}
	for _, name := range v.tenant.Classes {
		if c := v.Settings.Classes[name]; c.ServiceName != "" {
			need(c.ServiceNamespace, "liveroute-traefik", kube.Rights(kube.EndpointSlices, "list"))
		}
	}
	if v.Settings.Claims {
		need(v.Settings.Namespace, "liveroute-claims", kube.Rights(kube.ConfigMaps, "get", "list", "create", "update", "delete"))
	}
	return ok
}

func (v *visit) routeRights(scope string) (rights []kube.Right) {
	for _, output := range v.Settings.OutputsIn(scope) {
		rights = append(rights, slices.DeleteFunc(output.Rights(), func(r kube.Right) bool { return slices.Contains(rights, r) })...)
	}
	return rights
}

var knativeServices = kube.Resource{APIVersion: servingv1.SchemeGroupVersion.String(), Kind: "Service", Plural: "services"}

func (v *visit) checkKnative(ctx context.Context) {
	name := v.Settings.KnativeService
	if name == "" {
		return
	}
	var service servingv1.Service
	if exists, err := v.Kube.Get(ctx, knativeServices, v.Settings.Namespace, name, &service); !exists {
		v.warn("knative", "Bind the ClusterRole liveroute-self to the function's ServiceAccount in its own namespace.",
			"the Knative Service %s was not checked: %v", name, cmp.Or(err, errors.New("it does not exist")))
		return
	}
	if service.Labels[networking.VisibilityLabelKey] != serving.VisibilityClusterLocal {
		v.warn("knative-public", "Label it "+networking.VisibilityLabelKey+"="+serving.VisibilityClusterLocal+".",
			"the Knative Service %s can be reached from outside the cluster", name)
	}
	spec := service.Spec.Template.Spec
	for _, seconds := range []*int64{spec.TimeoutSeconds, spec.ResponseStartTimeoutSeconds} {
		if seconds != nil && *seconds > 0 && time.Duration(*seconds)*time.Second <= v.Settings.Timeout {
			v.warn("knative-timeout", "Raise its timeoutSeconds, or lower LIVEROUTE_TIMEOUT.",
				"Knative gives up after %d s, before the function's own answer at %s", *seconds, v.Settings.Timeout)
		}
	}
}
