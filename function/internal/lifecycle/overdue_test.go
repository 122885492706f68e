package lifecycle

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/record"
)

func TestSettledService(t *testing.T) {
	tenant := &settings.Tenant{Namespaces: []string{"jobs"}, Classes: []string{"default"}, ServiceRoute: "/{name}/{port}"}
	const key, old = urlAnnotation + "ui", "http://old/etl/ui"
	for name, tc := range map[string]struct {
		annotations   map[string]string
		url           string // empty if it cannot be read
		written, want bool
	}{
		"answered":                {map[string]string{key: old}, old, true, true},
		"not answered":            {nil, old, true, false},
		"not written":             {map[string]string{key: old}, old, false, false},
		"the URL has changed":     {map[string]string{key: old}, "https://new/etl/ui", true, false},
		"the URL cannot be read":  {map[string]string{key: old}, "", true, true},
		"an answer too many":      {map[string]string{key: old, urlAnnotation + "gone": old}, old, true, false},
		"an error to try again":   {map[string]string{key: old, errorAnnotation: "taken"}, old, true, false},
		"Spark, answered":         {map[string]string{sparkAsks: "true", key: old + sparkIndex, sparkAnswer: old + sparkIndex}, old, true, true},
		"Spark, half answered":    {map[string]string{sparkAsks: "true", key: old + sparkIndex}, old, true, false},
		"Spark, and no known URL": {map[string]string{sparkAsks: "true", key: old + sparkIndex, sparkAnswer: old + sparkIndex}, "", true, true},
	} {
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "jobs", Name: "etl", Annotations: map[string]string{portsAnnotation: "ui"}}}
		service.Spec.Ports = []corev1.ServicePort{{Name: "ui", Port: 4040, Protocol: corev1.ProtocolTCP}}
		maps.Copy(service.Annotations, tc.annotations)
		var routes []*record.Revision
		if tc.written {
			routes = append(routes, &record.Revision{Route: stateOf(tenant, service).Wishes[0].Route})
		}
		if got := settled(tenant, service, routes, func(*record.Revision) (string, bool) { return tc.url, tc.url != "" }); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestDueClusters(t *testing.T) {
	const ours, theirs = `{"phase": "Running", "service": "s"}`, `{"phase": "Running", "service": "s", "ingressroute": "r", "ingressroutetcp": "r"}`
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for name, tc := range map[string]struct {
		status  string // empty for a deleted cluster
		written int
		due     bool
	}{
		"pending":                    {`{}`, 0, false},
		"the controller's routes":    {theirs, 0, true},
		"ours, half written":         {ours, 1, true},
		"ours, written":              {ours, 2, false},
		"just stopped":               {`{"phase": "Stopped", "completionTime": "2026-01-01T11:30:00Z"}`, 0, true},
		"long stopped":               {`{"phase": "Stopped", "completionTime": "2026-01-01T09:00:00Z"}`, 0, false},
		"long stopped, with a route": {`{"phase": "Failed", "completionTime": "2026-01-01T09:00:00Z"}`, 1, true},
		"deleted, with a route":      {"", 1, true},
	} {
		var clusters []daskCluster
		if tc.status != "" {
			if err := json.Unmarshal(fmt.Appendf(nil, `[{"metadata": {"name": "c"}, "status": %s}]`, tc.status), &clusters); err != nil {
				t.Fatal(err)
			}
		}
		written := map[types.NamespacedName][]*record.Revision{}
		if tc.written > 0 {
			written[types.NamespacedName{Name: "c"}] = make([]*record.Revision, tc.written)
		}
		if got := dueClusters(&settings.Tenant{}, clusters, written, now); (len(got) == 1) != tc.due {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
