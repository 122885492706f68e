package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
)

// yesMan plays a Traefik's API that has whatever the API server has, at once. With it, nothing is really confirmed.
func (e *env) yesMan() string {
	var servers sync.Map // the URL of the server behind each router
	return e.serve("127.0.0.1:0", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Next-Page", "1")
		var answer any = []obj{{"name": "web"}}
		if server, ok := servers.Load(strings.TrimSuffix(path.Base(r.URL.Path), "@kubernetescrd")); ok {
			answer = obj{"status": "enabled", "loadBalancer": obj{"servers": []obj{{"url": server}}}}
		}
		if strings.HasSuffix(r.URL.Path, "/routers") {
			routers := []obj{}
			records, err := e.cluster.Dynamic.Resource(ingressRoutes).Namespace(e.ns).List(r.Context(), metav1.ListOptions{})
			for i := 0; err == nil && i < len(records.Items); i++ {
				var record map[string]json.RawMessage
				_ = json.Unmarshal([]byte(records.Items[i].GetAnnotations()["liveroute.dev/record"]), &record)
				for j, rule := range records.Items[i].Object["spec"].(obj)["routes"].([]any) {
					var revision struct {
						ID    string
						Route route.Route
					}
					_ = json.Unmarshal(record[[]string{"active", "staged"}[j]], &revision)
					servers.Store(revision.ID, revision.Route.Target)
					routers = append(routers, obj{
						"name": "any@kubernetescrd", "status": "enabled", "using": []string{"web"}, "service": revision.ID,
						"rule": rule.(obj)["match"], "priority": rule.(obj)["priority"], "middlewares": []string{"a", "b"},
					})
				}
			}
			answer = routers
		}
		_, _ = w.Write(encode(answer))
	}).URL()
}

func TestSoakFailsWithoutConfirmation(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, traefik: []string{"--providers.providersthrottleduration=2s"}})
	s := e.newSoak(0, vars{"LIVEROUTE_TRAEFIK_API": e.yesMan()})
	s.round(0, false)
	fmt.Printf("with confirmation bypassed: %d false readies in %d\n", s.falseReadies, s.readies)
	if s.falseReadies == 0 {
		t.Error("the checker found no false ready")
	}
}
