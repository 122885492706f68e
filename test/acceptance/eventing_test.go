package acceptance

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/liveroute/liveroute/events"
)

const (
	serviceManifest = `{apiVersion: v1, kind: Service, metadata: {name: %[1]s, annotations: {%[2]s}}, spec: {selector: {app: %[1]s}, ports: [{name: web, port: 80, targetPort: 8080}]}}`
	triggerManifest = `{apiVersion: eventing.knative.dev/v1, kind: Trigger, metadata: {name: %[1]s}, spec: {broker: liveroute,
  filters: [{exact: {type: route.ready}}], subscriber: {uri: "http://%[1]s.%[2]s.svc/"}}}`
)

func throughTheBroker(s *site) {
	if !s.eventing {
		s.Skip("the cluster has no Knative Eventing")
	}
	listener := s.startPod("listener")
	// The subscriber "dead" has no pod, and must hold nothing up.
	for _, name := range []string{"listener", "dead"} {
		s.apply(s.users, serviceManifest, name, "")
		s.apply(s.own, triggerManifest, name, s.users)
	}
	s.kubectl("-n", s.own, "wait", "--for=condition=Ready", "triggers", "--all", "--timeout="+patience.String())
	heard := func(path, correlationID string) func() error {
		return func() error {
			var all []map[string]string
			_ = json.Unmarshal([]byte(strings.TrimPrefix(s.fetch("http://"+net.JoinHostPort(listener.ip, "8080")+"/events"), "200 ")), &all)
			return is("the subscriber has heard of "+path, slices.ContainsFunc(all, func(e map[string]string) bool {
				return e["type"] == events.TypeReady && e["correlationid"] == correlationID && strings.Contains(e["data"], `"path":"`+path+`"`)
			}), true)
		}
	}
	// A Trigger is Ready a moment before the broker's dispatcher knows of it.
	s.eventually(func() error {
		s.ok(s.add("/by-http", s.hub))
		return heard("/by-http", "")()
	})

	headers := []string{"Content-Type", "application/json", "Ce-Specversion", "1.0", "Ce-Id", "job 7", "Ce-Source", "/acceptance",
		"Ce-Type", events.TypeAdd, "Ce-Correlationid", "nightly job é"}
	if s.oidc {
		audience := s.get(s.own, "broker/liveroute", "{.status.address.audience}")
		headers = append(headers, "Authorization", "Bearer "+s.kubectl("-n", s.users, "create", "token", "default", "--audience="+audience))
	}
	broker := s.get(s.own, "broker/liveroute", "{.status.address.url}")
	s.ok(has(s.hub.call(s.ctx, http.MethodPost, broker, `{"path": "/by-event", "target": "pod/hub:8080"}`, headers...), "202"))
	s.eventually(heard("/by-event", "nightly job é"))
	s.ok(s.serves("/by-event", s.hub))

	// A Service without a pod must not delay the next one, and gets its URL once it has a pod.
	s.apply(s.users, serviceManifest, "late", "liveroute.dev/ports: web")
	s.apply(s.users, serviceManifest, "hub", "liveroute.dev/ports: web")
	awaitURL := func(p *pod) {
		path := fmt.Sprintf("/svc/%s/%s/web", s.users, p.name)
		s.kubectl("-n", s.users, "wait", `--for=jsonpath={.metadata.annotations.liveroute\.dev/url-web}=`+s.front()+path+"/", "service/"+p.name, "--timeout=1m")
		s.ok(s.serves(path, p))
		s.eventually(heard(path, ""))
	}
	awaitURL(s.hub)
	awaitURL(s.startPod("late"))

	s.ok(has(must(s.cli("doctor", "--function="+s.own+"/liveroute"))(s), "an event went through the broker and came back"))
}
