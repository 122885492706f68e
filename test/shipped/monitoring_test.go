package shipped

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/liveroute/liveroute/test/programs"
)

func TestAlertRules(t *testing.T) {
	if out, err := run(t, programs.Promtool, "", "test", "rules", "test/shipped/testdata/alerts_test.yaml"); err != nil || !strings.Contains(out, "SUCCESS") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestChartsAlertsAreForItsOwnNamespace(t *testing.T) {
	shipped := values[obj](t, "config/chart/alerts.yaml")["groups"].([]any)
	for hub, groups := range map[bool][]any{false: shipped[:1], true: shipped} {
		all := parse(template(t, fmt.Sprintf("{monitoring: {enabled: true, labels: {release: stack}}, jupyterhub: {enabled: %t}}", hub), "-n", "edge"))(t)
		want := strings.ReplaceAll(fmt.Sprint(groups), `namespace="liveroute"`, `namespace="edge"`)
		if diff := cmp.Diff(want, fmt.Sprint(at(all["PrometheusRule edge/liveroute"], "spec", "groups"))); diff != "" {
			t.Error(diff)
		}
		if got := at(all["PodMonitor edge/liveroute"], "metadata", "labels", "release"); got != "stack" {
			t.Errorf("the PodMonitor's label is %v", got)
		}
	}
}

func TestChartPlacesItsPods(t *testing.T) {
	placement := func(name string) string {
		return fmt.Sprintf("{nodeSelector: {pool: %[1]s}, tolerations: [{key: %[1]s}], affinity: {nodeAffinity: {%[1]s: 1}}, priorityClassName: %[1]s}", name)
	}
	all := parse(template(t, fmt.Sprintf(`{function: %s, sweep: %s, eventing: {enabled: true}, allNamespaces: true, namespaces: [a, "b-*"]}`, placement("first"), placement("second"))))(t)
	pods := 0
	for key, object := range all {
		path, name := []any{"spec", "template", "spec"}, "first"
		switch kind, _, _ := strings.Cut(key, " "); kind {
		case "CronJob":
			path, name = append([]any{"spec", "jobTemplate"}, path...), "second"
		case "Job":
			name = "second"
		case "Service", "Deployment":
		default:
			continue
		}
		pods++
		for _, field := range []string{"nodeSelector", "tolerations", "affinity", "priorityClassName"} {
			if got := fmt.Sprint(at(object, append(path, field)...)); !strings.Contains(got, name) {
				t.Errorf("%s has the %s %s", key, field, got)
			}
		}
	}
	if pods != 4 {
		t.Errorf("%d objects have pods", pods)
	}
}
