package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// A route's status is never evidence for ready: a controller writes it before the replicas have the
// route, and whether or not they can serve it. But it can say why they never will.

// routeObject is what is read of an HTTPRoute or a TLSRoute.
type routeObject struct {
	Metadata struct {
		Namespace, Name string
		Generation      int64
	}
	Spec   spec
	Status gatewayv1.RouteStatus
}

// names reports whether one of a route's references is to a Gateway.
func (o *routeObject) names(ref gatewayv1.ParentReference, g Ref) bool {
	return cmp.Or(string(value(ref.Kind)), Gateways.Kind) == Gateways.Kind && string(ref.Name) == g.Name &&
		cmp.Or(string(value(ref.Namespace)), o.Metadata.Namespace) == g.Namespace
}

// verdict is what a Gateway's controller says of a route as it is now.
type verdict struct {
	accepted bool
	// refusal and badReference are conditions that are false, if there are such.
	refusal, badReference *metav1.Condition
	// partly is set if it has dropped some of the rules.
	partly bool
	// remarks are all its conditions that say more than that all is well.
	remarks []string
}

func (o *routeObject) verdict(g Ref) (v verdict) {
	for _, parent := range o.Status.Parents {
		if !o.names(parent.ParentRef, g) {
			continue
		}
		current := slices.DeleteFunc(slices.Clone(parent.Conditions), func(c metav1.Condition) bool { return c.ObservedGeneration != o.Metadata.Generation })
		isFalse := func(kind gatewayv1.RouteConditionType) *metav1.Condition {
			if c := meta.FindStatusCondition(current, string(kind)); c != nil && c.Status == metav1.ConditionFalse && c.Reason != string(gatewayv1.RouteReasonPending) {
				return c
			}
			return nil
		}
		for _, c := range current {
			if words := describeCondition(&c); !allIsWell(c) && !slices.Contains(v.remarks, words) {
				v.remarks = append(v.remarks, words)
			}
		}
		v.partly = v.partly || meta.IsStatusConditionTrue(current, string(gatewayv1.RouteConditionPartiallyInvalid))
		v.accepted = v.accepted || meta.IsStatusConditionTrue(current, string(gatewayv1.RouteConditionAccepted))
		v.refusal, v.badReference = cmp.Or(v.refusal, isFalse(gatewayv1.RouteConditionAccepted)), cmp.Or(v.badReference, isFalse(gatewayv1.RouteConditionResolvedRefs))
	}
	if v.accepted { // on another of its references
		v.refusal = nil
	}
	return v
}

func allIsWell(c metav1.Condition) bool {
	good := slices.Contains([]string{"Accepted", "ResolvedRefs", "Programmed"}, path.Base(c.Type))
	return (good && c.Status == metav1.ConditionTrue && c.Reason == path.Base(c.Type)) || (c.Type == string(gatewayv1.RouteConditionPartiallyInvalid) && c.Status == metav1.ConditionFalse)
}

// describeCondition puts a condition in words.
func describeCondition(c *metav1.Condition) string {
	return strings.TrimSuffix(fmt.Sprintf("%s is %s, with the reason %s: %.300s", c.Type, c.Status, c.Reason, c.Message), ": ")
}

// recallStatus gives an empty verdict if the object cannot be read: a fault without its cause is still a fault.
// Once a replica has the route, what was read before is out of date.
func (c *check) recallStatus(ctx context.Context, rec *record.Record, loaded bool) verdict {
	v, _ := probe.Reread(c.memory, fmt.Sprint("status of ", rec.ID, loaded), func() (verdict, error) {
		var object routeObject
		_, err := c.Store.Get(ctx, rec.Resource(), rec.Namespace, rec.Name(), &object)
		return object.verdict(c.Gateway), err
	})
	return v
}

// remarks returns the warnings for a route that is served all the same. An add on Traefik is spared the
// call, since Traefik speaks only of what traffic shows too, and so is a look at many routes.
func (c *check) remarks(ctx context.Context, rec *record.Record) (warnings []string) {
	if state, _ := c.state(ctx); c.Many() || (state.isTraefik() && !c.Once) {
		return nil
	}
	for _, remark := range c.recallStatus(ctx, rec, true).remarks {
		warnings = append(warnings, probe.InTheStatus+rec.Resource().Kind+", "+remark)
	}
	return warnings
}

// explain adds what the cluster knows to a replica's fault.
func (c *check) explain(ctx context.Context, e probe.Serves, fault error) error {
	var vacant error
	if !probe.IsBlocked(fault) {
		vacant = c.memory.CheckEndpoints(ctx, c.Store, e.Record, e.Revision)
	}
	return c.recallStatus(ctx, e.Record, probe.IsBlocked(fault)).explain(e, fault, vacant)
}

// explain ends the wait where that is in vain. vacant is set if a backend has no endpoints.
func (v verdict) explain(e probe.Serves, fault, vacant error) error {
	said := probe.InTheStatus + e.Record.Resource().Kind + ", " + strings.Join(v.remarks, "; ")
	withRemarks := func(fault error) error {
		if v.remarks == nil {
			return fault
		}
		return fmt.Errorf("%w; %s", fault, said)
	}
	lacksFeature := func(c *metav1.Condition) bool {
		return c != nil && slices.Contains([]string{"UnsupportedValue", "IncompatibleFilters", "UnsupportedProtocol"}, c.Reason)
	}
	switch {
	case lacksFeature(v.refusal), lacksFeature(v.badReference), v.partly && errors.As(fault, new(ruleMissing)):
		return probe.Unsupported(fmt.Errorf("this Gateway does not support %s: %s", blame(e.Revision), said))
	case v.refusal != nil:
		return probe.Hopeless(probe.Refuted(withRemarks(fault)))
	case v.accepted && isNoListener(fault):
		return probe.Hopeless(fault)
	case vacant != nil:
		return withRemarks(probe.Refuted(fmt.Errorf("has no server: %w", vacant)))
	// A Gateway may hear of a Service after its route, and during a change the condition may be about the other revision.
	case v.badReference == nil, v.badReference.Reason == string(gatewayv1.RouteReasonBackendNotFound), e.Record.Staged != nil:
		return withRemarks(fault)
	}
	return probe.Hopeless(withRemarks(fault))
}
