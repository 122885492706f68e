package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

func TestAnAlertOutlastsTheInstanceOnARealPrometheus(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	a := e.pod("a")
	e.add(obj{"path": "/a", "target": a.url, "probe": obj{}})
	_ = a.server.Close()
	e.sweepUntilComplete()
	e.post(to("/b", "10.1.2.3:80")).want(http.StatusForbidden)
	contains(t, e.scrape("last_complete_sweep"), `{tenant="default"} 1.`)

	// The label stands in for the one that a PodMonitor adds.
	config := fmt.Sprintf(`{global: {scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [%q],
  scrape_configs: [{job_name: liveroute, static_configs: [{targets: [%q], labels: {namespace: liveroute}}]}]}`,
		filepath.Join(stack.Root(), "config/chart/alerts.yaml"), strings.TrimPrefix(e.url, "http://"))
	address := sandbox.NewIP() + ":9090"
	e.own(must(stack.StartProgram(t.Context(), programs.Prometheus, nil,
		"--config.file="+e.file(config), "--storage.tsdb.path="+e.scratch(), "--web.listen-address="+address))(t))
	shows := func(query string, words ...string) {
		t.Helper()
		e.eventually(func() error {
			page, err := stack.Fetch(t.Context(), "http://"+address+"/api/v1/query?query="+query, "")
			for _, word := range words {
				if err == nil && !strings.Contains(page.Body, word) {
					err = fmt.Errorf("%s is missing from %s", word, page.Body)
				}
			}
			return err
		})
	}
	firing := []string{`"alertname":"LiverouteRoutesLost","alertstate":"firing"`, `"alertname":"LiverouteAddsFailing","alertstate":"firing"`}
	shows("ALERTS", firing...)
	e.process.Kill()
	shows("max_over_time(up[3s])", `"0"]`)
	shows("liveroute_routes", `"result":[]`)
	shows("ALERTS", firing...)
}
