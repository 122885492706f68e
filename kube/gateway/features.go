package gateway

import (
	"context"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// feature is something that a route asks for, and that a Gateway may lack.
type feature struct {
	field string
	// name is Gateway API's, if it has one.
	name gatewayv1.FeatureName
	// paths are those that it rewrites.
	paths string
}

const (
	pathRewrite  = "HTTPRoutePathRewrite"
	pathRedirect = "HTTPRoutePathRedirect"
	h2c          = "HTTPRouteBackendProtocolH2C"
)

func featuresOf(rev *record.Revision) (all []feature) {
	r := rev.Route
	if strips(r) {
		all = append(all, feature{"stripPrefix", pathRewrite, r.Path})
	}
	if path := rev.Backends[0].Path; path != "" {
		all = append(all, feature{"the target's path", pathRewrite, path + r.Path})
	}
	if r.Index != "" {
		all = append(all, feature{"index", pathRedirect, r.Page()})
	}
	if r.Probe != nil {
		all = append(all, feature{"probe", pathRewrite, backendPath(rev, probe.PathOf(r))})
	}
	if slices.ContainsFunc(rev.Backends, func(b record.Backend) bool { return b.Scheme == "h2c" }) {
		all = append(all, feature{field: "h2c", name: h2c})
	}
	if strings.ContainsAny(r.Path, "%"+delimiters) {
		all = append(all, feature{field: "the characters of the path " + route.Quote(route.DecodePath(r.Path))})
	}
	return all
}

// blame names what a Gateway may have refused a revision for.
func blame(rev *record.Revision) string {
	fields := []string{}
	for _, f := range featuresOf(rev) {
		fields = append(fields, f.field)
	}
	if len(fields) == 0 {
		return "the route"
	}
	return strings.Join(fields, ", or ")
}

// implementation is what a Gateway's class says of itself. Where that cannot be read, nothing is taken for granted.
type implementation struct {
	controller string
	// declared is empty if it does not list its features.
	declared []gatewayv1.SupportedFeature
}

func readImplementation(ctx context.Context, client *kube.Client, name gatewayv1.ObjectName) (implementation, error) {
	var class gatewayv1.GatewayClass
	_, err := client.Get(ctx, GatewayClasses, "", string(name), &class)
	if apierrors.IsForbidden(err) {
		err = nil
	}
	return implementation{string(class.Spec.ControllerName), class.Status.SupportedFeatures}, err
}

func (i implementation) isTraefik() bool { return i.controller == "traefik.io/gateway-controller" }

// choosesHostFirst is as the specification has it. nginx and Envoy then look no further, so that a route for a host hides all without one.
func (i implementation) choosesHostFirst() bool { return i.controller != "" && !i.isTraefik() }

// lingerTime is as for probe.Steady. Traefik swaps its table within one process.
func (i implementation) lingerTime() time.Duration {
	if i.isTraefik() {
		return 0
	}
	return probe.LingerTime
}

// refuse finds what the Gateway would get wrong without a word, or is known not to do.
func (i implementation) refuse(rev *record.Revision) error {
	for _, f := range featuresOf(rev) {
		undeclared := f.name != "" && i.declared != nil && !slices.Contains(i.declared, gatewayv1.SupportedFeature{Name: f.name})
		if undeclared || (f.name == h2c && strings.HasPrefix(i.controller, "gateway.nginx.org/")) {
			return route.Invalid.Errorf("%s: this Gateway does not support %s; leave it out", f.field, f.name)
		}
		// NGINX Gateway Fabric puts the prefix into a regular expression as it is, and then rewrites nothing.
		if f.name == pathRewrite && rewrites(rev) && !i.isTraefik() && strings.ContainsAny(rev.Route.Path, "$+") {
			return route.Invalid.Errorf("%s: this Gateway may take the path %s for a pattern when it rewrites it; use a plainer path", f.field, route.Quote(rev.Route.Path))
		}
	}
	return nil
}

// canaries are the doctor's routes for each feature. Prepare has them lead to an address that fails at once.
var canaries = map[string]route.Route{
	"a dead backend": {Path: probe.CanaryPath + "-dead", Target: probe.CanaryTarget},
	"stripPrefix":    {Path: probe.CanaryPath + "-strip", Target: probe.CanaryTarget, StripPrefix: true},
	"index":          {Path: probe.CanaryPath + "-index", Target: probe.CanaryTarget, Index: "/index"},
	"an accent":      {Path: probe.CanaryPath + "-ö", Target: probe.CanaryTarget},
	"weights":        {Path: probe.CanaryPath + "-weights", Destinations: []route.Destination{{Target: probe.CanaryTarget, Weight: ptr.To(3)}, {Target: probe.CanaryTarget + ":81", Weight: ptr.To(1)}}},
}

func divertCanary(rev *record.Revision) {
	rev.ChangeBackends(func(b *record.Backend, _ string) {
		if b.IP == probe.CanaryTarget && probe.IsCanary(rev.Route) && rev.Route.Path != probe.CanaryPath {
			b.IP = probe.Nowhere
		}
	})
}
