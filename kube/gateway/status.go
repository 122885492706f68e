package gateway

import (
	"cmp"
	"context"
	"fmt"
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
		v.accepted = v.accepted || meta.IsStatusConditionTrue(current, string(gatewayv1.RouteConditionAccepted))
		v.refusal, v.badReference = cmp.Or(v.refusal, isFalse(gatewayv1.RouteConditionAccepted)), cmp.Or(v.badReference, isFalse(gatewayv1.RouteConditionResolvedRefs))
	}
	if v.accepted { // on another of its references
		v.refusal = nil
	}
	return v
}

// describeCondition puts a condition in words.
func describeCondition(c *metav1.Condition) string {
	return strings.TrimSuffix(fmt.Sprintf("%s is %s, with the reason %s: %.300s", c.Type, c.Status, c.Reason, c.Message), ": ")
}

// recallStatus gives an empty verdict if the object cannot be read: a fault without its cause is still a fault.
func (c *check) recallStatus(ctx context.Context, rec *record.Record) verdict {
	v, _ := probe.Reread(c.memory, "status of "+rec.ID, func() (verdict, error) {
		var object routeObject
		_, err := c.Store.Get(ctx, rec.Resource(), rec.Namespace, rec.Name(), &object)
		return object.verdict(c.Gateway), err
	})
	return v
}

// explain adds what the cluster knows to a replica's fault, and ends the wait where that is in vain.
func (c *check) explain(ctx context.Context, e probe.Serves, fault error) error {
	status, vacant := c.recallStatus(ctx, e.Record), c.memory.CheckEndpoints(ctx, c.Store, e.Record, e.Revision)
	withCondition := func(condition *metav1.Condition) error {
		return fmt.Errorf("%w. In the status of the %s, %s", fault, e.Record.Resource().Kind, describeCondition(condition))
	}
	switch {
	case status.refusal != nil:
		return probe.Hopeless(probe.Refuted(withCondition(status.refusal)))
	case status.accepted && isNoListener(fault):
		return probe.Hopeless(fault)
	case vacant != nil:
		return probe.Refuted(fmt.Errorf("has no server: %w", vacant))
	case status.badReference == nil:
		return fault
	// A Service is written after its record, and during a change the condition may be about the other revision.
	case status.badReference.Reason == string(gatewayv1.RouteReasonBackendNotFound) || e.Record.Staged != nil:
		return withCondition(status.badReference)
	}
	return probe.Hopeless(withCondition(status.badReference))
}
