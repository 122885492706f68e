package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/sandbox"
)

// shippedDelivery is what the shipped Broker gives a Trigger that says nothing itself.
func shippedDelivery(t *testing.T) delivery {
	type broker struct {
		APIVersion, Kind string
		Metadata         struct{ Name, Namespace string }
		Spec             struct {
			Delivery struct {
				Retry                                int
				BackoffPolicy, BackoffDelay, Timeout string
				DeadLetterSink                       obj
			}
		}
	}
	brokers := rendered[broker](t, "overlays/eventing", "eventing.knative.dev/v1", "Broker")
	equal(t, "the second Broker", brokers[1].Metadata.Name, "liveroute")
	d := brokers[1].Spec.Delivery
	duration := func(iso string) time.Duration {
		return must(time.ParseDuration(strings.ToLower(strings.TrimPrefix(iso, "PT"))))(t)
	}
	return delivery{d.Retry, duration(d.BackoffDelay), duration(d.Timeout), d.DeadLetterSink != nil}
}

func deadSubscriber() string { return "http://" + sandbox.NewIP() }

func TestShippedBrokerGivesUpOnADeadSubscriber(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	b := e.newBroker(1)
	b.subscribeWith(shippedDelivery(t), events.TypeReady, deadSubscriber())
	b.subscribeWith(shippedDelivery(t), events.TypeReady, e.sink.url)
	result := e.startFunction(vars{"K_SINK": b.url}).add(to("/a", e.pod("a").url))
	_, dead := b.settle()
	equal(t, "warnings, events heard, dead letters", fmt.Sprint(result.Status.Warnings, len(e.sink.Events()), len(dead)), "[] 1 1")
}

// A Trigger's own delivery, or another Broker's, can keep the sink from ever answering in time.
func TestSubscriberThatHoldsTheBrokerFailsNoRequest(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: annotateRoles})
	a, b := e.pod("a"), e.newBroker(1)
	b.subscribeWith(delivery{retries: 10, backoff: time.Second}, "route.", deadSubscriber())
	healthy := e.function
	e.function = e.startFunction(vars{"K_SINK": b.url, "LIVEROUTE_TIMEOUT": "10s", "LIVEROUTE_ALLOW_SLOW_SINK": "true"})
	healthy.add(to("/old", a.url))
	e.driverService("a", `{liveroute.dev/ports: upload}`)
	calls := []func(){
		func() {
			contains(t, fmt.Sprint(e.add(to("/http", a.url)).Status.Warnings), "one of its subscribers may be down")
		},
		func() { e.send(events.TypeAdd, to("/event", a.url)).want(http.StatusOK).event(events.TypeReady) },
		// Only its sender can repeat a refusal.
		func() { e.send(events.TypeAdd, obj{}).refused(route.Unavailable, "sink") },
		func() { e.send(events.TypeDelete, obj{"path": "/absent"}).event(events.TypeDeleted) },
		func() { e.deletePath("/old").want(http.StatusNoContent) },
		func() {
			e.eventually(func() error { return is("has a URL", e.serviceEvent("a")["liveroute.dev/url-upload"] != "", true) })
		},
	}
	inFlight(len(calls), len(calls), func(i int) { calls[i]() })

	// The broker may not have delivered them, so they are still owed.
	e.function = healthy
	e.sweepUntilComplete()
	e.wantFacts(events.TypeReady, 4)
	e.wantFacts(events.TypeDeleted, 2)
}

func TestServiceGetsItsURLWhileTheSinkIsDown(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: annotateRoles})
	e.pod("a")
	e.driverService("a", `{liveroute.dev/ports: upload}`)
	restore := e.sink.fail(http.StatusBadGateway)
	e.eventually(func() error {
		return is("status", e.apiServerEvent("ref", "add", e.object(services, "a").Object).status, http.StatusServiceUnavailable)
	})
	contains(t, e.object(services, "a").GetAnnotations()["liveroute.dev/url-upload"], "/a/upload/")
	restore()
	e.serviceEvent("a")
	equal(t, "events after the retry", len(e.sink.Events(events.TypeReady)), 1)
}

func TestAttributesAreEchoedAsTheyCame(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	heard := make(chan http.Header, 1)
	sink := e.serve("127.0.0.1:0", func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		heard <- r.Header
	})
	f := e.startFunction(vars{"K_SINK": sink.URL()})
	for _, data := range []obj{to("/a", e.pod("a").url), {}} {
		answer := f.send(events.TypeAdd, data, "Ce-Id", "job 7", "Ce-Correlationid", "nightly job é")
		for _, header := range []http.Header{answer.header, <-heard} {
			equal(t, "attributes", header.Get("Ce-Causationid")+", "+header.Get("Ce-Correlationid"), "job 7, nightly job é")
		}
	}
}

// eventingCRDs are enough of Knative Eventing's for the doctor to list.
const eventingCRDs = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: triggers.eventing.knative.dev},
 spec: {group: eventing.knative.dev, scope: Namespaced, names: {kind: Trigger, plural: triggers},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: apiserversources.sources.knative.dev},
 spec: {group: sources.knative.dev, scope: Namespaced, names: {kind: ApiServerSource, plural: apiserversources},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

func TestDoctorNamesTheBreakInTheWayOfEvents(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: []string{"liveroute-eventing"}, vars: vars{"LIVEROUTE_TIMEOUT": "10s"}})
	through := func(arrange func(*broker, *function)) *function {
		b := e.newBroker(1)
		f := e.startFunction(vars{"K_SINK": b.url})
		arrange(b, f)
		return f
	}
	// Half of the echoes go to another instance.
	whole := through(func(b *broker, f *function) { b.subscribe("route.request.", f.triggerURL(), e.triggerURL()) })
	equal(t, "findings", whole.diagnosis(), "")
	whole.says(0, "doctor", "an event went through the broker and came back")

	for _, tc := range []struct {
		want    string
		arrange func(*broker, *function)
	}{
		{"error sink: the sink cannot be reached: it answered 503", func(b *broker, _ *function) { b.down.Store(true) }},
		{"error trigger: an event went to the broker, but no Trigger for route.request.* brought it back", func(*broker, *function) {}},
		{"error trigger: the function refuses the credential of the Trigger for route.request.*: the token is not known", func(b *broker, f *function) {
			b.subscribe("route.request.", f.url+"/?access_token=YOUR-EVENT-TOKEN")
		}},
		{"error reply: requests arrive, but", func(b *broker, f *function) {
			b.dropReplies = true
			b.subscribe("route.request.", f.triggerURL())
		}},
	} {
		findings := through(tc.arrange).diagnosis()
		contains(t, findings, tc.want)
		equal(t, "the number of findings in "+findings, strings.Count(findings, "\n"), 1)
	}
	contains(t, e.startFunction(vars{"K_SINK": ""}).diagnosis(), "error sink: the function has no sink")

	e.apply(`{apiVersion: sources.knative.dev/v1, kind: ApiServerSource, metadata: {name: records},
  status: {conditions: [{type: Ready, status: "False", reason: InsufficientPermissions}]}}`)
	contains(t, whole.diagnosis(), "no Trigger for dev.knative.apiserver.* brought", "/records is not Ready: InsufficientPermissions")
}

func TestDoctorSendsNoEventToAPlainSink(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	equal(t, "findings and events", fmt.Sprint(e.diagnosis(), len(e.sink.Events())), "0")
	contains(t, e.startFunction(vars{"K_SINK": deadSubscriber()}).diagnosis(), "error sink: the sink cannot be reached", "refused")
}
