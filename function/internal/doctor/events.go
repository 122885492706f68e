package doctor

import (
	"context"
	"errors"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"knative.dev/pkg/apis"
	duckv1 "knative.dev/pkg/apis/duck/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/web"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
)

var (
	triggers = kube.Resource{APIVersion: "eventing.knative.dev/v1", Kind: "Trigger", Plural: "triggers"}
	sources  = kube.Resource{APIVersion: "sources.knative.dev/v1", Kind: "ApiServerSource", Plural: "apiserversources"}
)

const fixSink = "See that the Broker is Ready and its pods run, and that its EventPolicy lets the function post."

func echoTime(left time.Duration) time.Duration { return min(left/2, 8*time.Second) }

// checkEvents sends an event the whole way round. The right to list Triggers is how the
// operator says that there is one: any other sink is sent nothing that it does not expect.
func (v *visit) checkEvents(ctx context.Context) {
	ctx, cancel := fair.Within(ctx, echoTime)
	defer cancel()
	_, throughBroker := v.checkReady(ctx, triggers)
	sourceCount, _ := v.checkReady(ctx, sources)
	switch sink := v.tenant.Sink; {
	case sink == nil && throughBroker && !v.tenant.OwnSink:
		v.Fail("sink", "Wait until the SinkBinding is Ready, or set K_SINK.", "the function has no sink, so it emits no events")
	case sink == nil:
	case v.checkSinkIsUp(ctx) && throughBroker:
		legs := []web.EchoLeg{web.EchoRequest, web.EchoReplied}
		if sourceCount > 0 {
			legs = append(legs, web.EchoLifecycle)
		}
		trip := v.Echoes.Send(ctx, sink, v.Settings.Author.Source, legs...)
		v.noteTrip(trip, legs)
	}
}

func (v *visit) checkSinkIsUp(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 4*time.Second)
	defer cancel()
	if err := v.tenant.Sink.Reach(ctx); err != nil {
		return v.Fail("sink", fixSink, "the sink cannot be reached: %v", err)
	}
	return true
}

// checkReady notes the objects of a kind that are not Ready. It returns their number, and whether they could be listed.
func (v *visit) checkReady(ctx context.Context, res kube.Resource) (count int, listed bool) {
	namespaces := []string{v.Settings.Namespace}
	if v.tenant.OwnSink {
		namespaces = v.tenant.Namespaces
	}
	for _, namespace := range namespaces {
		objects, err := kube.List[duckv1.KResource](ctx, v.Store.Client, res, namespace, kube.Query{})
		if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
			v.Fail("api-server", probe.FixAPIServer, "%v", err)
		}
		count, listed = count+len(objects), listed || err == nil
		for _, object := range objects {
			if ready := object.Status.GetCondition(apis.ConditionReady); !ready.IsTrue() {
				v.Warn("eventing", "See kubectl describe, and the logs in the namespace knative-eventing.",
					"the %s %s/%s is not Ready: %s", res.Kind, namespace, object.Name, strings.TrimSpace(ready.GetReason()+" "+ready.GetMessage()))
			}
		}
	}
	return count, listed
}

func (v *visit) noteTrip(trip web.EchoTrip, legs []web.EchoLeg) {
	whole := true
	for _, leg := range legs {
		if f := breakOn(trip, leg); f != nil {
			whole = v.Fail(f.Check, f.Fix, "%s", f.Detail)
		}
	}
	if whole {
		v.echo = &route.Echo{Milliseconds: trip.First.Milliseconds()}
	}
}

// breakOn returns what is wrong with a leg, unless that follows from the leg before it.
func breakOn(trip web.EchoTrip, leg web.EchoLeg) *route.Finding {
	refusal, back := trip.Back[leg]
	requestRefusal, requestBack := trip.Back[web.EchoRequest]
	var problem *route.Problem
	switch {
	case back && refusal == nil, leg == web.EchoReplied && (!requestBack || requestRefusal != nil):
		return nil
	case back && errors.As(refusal, &problem) && problem.Lasting():
		return &route.Finding{Check: "trigger", Detail: "the function refuses the credential of the Trigger for " + pattern(leg) + ": " + problem.Detail,
			Fix: "With OIDC, a Trigger that was made again sends its old token for up to an hour: restart the Deployment mt-broker-filter in knative-eventing. " +
				"Without OIDC, the Trigger's URI must hold the event token."}
	case back:
		return &route.Finding{Check: "trigger", Detail: "the function cannot check the credential of the Trigger for " + pattern(leg) + ": " + refusal.Error(),
			Fix: "Give the function the right to create TokenReviews."}
	case leg == web.EchoReplied:
		return &route.Finding{Check: "reply", Detail: "requests arrive, but the broker does not take the function's replies, so their outcomes are lost",
			Fix: "Let the ServiceAccount of the Trigger for requests post, in the EventPolicy for outcomes."}
	case trip.Undelivered[leg] != nil:
		return &route.Finding{Check: "sink", Detail: trip.Undelivered[leg].Error(), Fix: fixSink}
	}
	return &route.Finding{Check: "trigger", Detail: "an event went to the broker, but no Trigger for " + pattern(leg) + " brought it back",
		Fix: "See that such a Trigger is Ready and names this function, and that the pods in knative-eventing run and can reach it."}
}

func pattern(leg web.EchoLeg) string { return strings.TrimSuffix(leg.Type(), "echo") + "*" }
