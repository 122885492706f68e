package traefik

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

type obj = map[string]any

// replica answers as a Traefik does that has one route of ours, until a row of the table changes it.
type replica struct {
	router, service obj
	neighbour       obj
	middlewares     []string
	apiOff          bool
	version         string
	// answer gives the answer to a request with a key, unless it leaves that to the route.
	answer func(w http.ResponseWriter, key string) bool
}

func (r *replica) serveAPI(entryPoint string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		list, byName := []obj{}, obj{}
		for _, router := range []obj{r.router, r.neighbour} {
			if router != nil {
				list, byName[router["name"].(string)] = append(list, router), router
			}
		}
		answer, known := obj{
			"/api/entrypoints":                     []obj{{"name": "web", "address": entryPoint, "http": obj{"middlewares": r.middlewares}}},
			"/api/version":                         obj{"Version": cmp.Or(r.version, "3.7.1")},
			"/api/http/middlewares/login@file":     obj{"type": "basicauth"},
			"/api/http/routers":                    list,
			"/api/tcp/routers":                     []obj{},
			"/api/http/services/app@kubernetescrd": r.service,
			"/api/rawdata":                         obj{"routers": byName, "services": obj{"app@kubernetescrd": r.service}},
		}[req.URL.Path]
		if w.Header().Set("X-Next-Page", "1"); !known || r.apiOff {
			http.NotFound(w, req)
			return
		}
		_ = json.NewEncoder(w).Encode(answer)
	}
}

func (r *replica) serveEntryPoint(id string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		switch key := req.URL.Query().Get(parameter); {
		case r.answer != nil && r.answer(w, key):
		case r.router == nil:
			http.NotFound(w, req)
		case strings.Contains(key, "-servers-"):
			http.SetCookie(w, &http.Cookie{Name: key, Value: "a-server"})
			w.WriteHeader(http.StatusGatewayTimeout)
		case key != "":
			http.Redirect(w, req, badgeLocation(id, "one"), http.StatusFound)
		default:
			w.Header().Set(probe.RevisionHeader, "one")
		}
	}
}

// answering has a status given in the route's place, to the requests whose key has an ending.
func answering(status int, ending string) func(http.ResponseWriter, string) bool {
	return func(w http.ResponseWriter, key string) bool {
		if strings.HasSuffix(key, ending) {
			w.WriteHeader(status)
		}
		return strings.HasSuffix(key, ending)
	}
}

func TestWhatAReplicasAnswersMean(t *testing.T) {
	neighbour := func(priority int) obj {
		return obj{"name": "theirs@file", "rule": "PathPrefix(`/`)", "status": "enabled", "priority": priority, "using": []string{"web"}, "tls": obj{}}
	}
	deadBackend := func(w http.ResponseWriter, key string) bool {
		if key == "" {
			w.Header().Set(probe.RevisionHeader, "one")
			w.WriteHeader(http.StatusBadGateway)
		}
		return key == ""
	}
	for name, tc := range map[string]struct {
		change func(*replica)
		probe  bool
		// auto and traffic are the evidence for ready, or else words of the fault, with "blocked: " before those that are not the route's own.
		auto, traffic string
	}{
		"it serves the route": {func(*replica) {}, false, "api,traffic", "traffic"},
		"it lacks the route":  {func(r *replica) { r.router = nil }, false, "does not have this revision", "does not show this revision"},
		"its API is off":      {func(r *replica) { r.apiOff = true }, false, "not from Traefik's API", "traffic"},
		"the router is disabled": {func(r *replica) {
			r.router["status"], r.answer = "disabled", answering(http.StatusNotFound, "")
		}, false, "has the router disabled", "does not show this revision"},
		"it has no server": {func(r *replica) {
			r.service["loadBalancer"], r.answer = obj{}, answering(http.StatusServiceUnavailable, "-servers-0")
		}, false, "has no ready server", "has no ready server"},
		"it still sends to an old address": {func(r *replica) {
			r.service["loadBalancer"] = obj{"servers": []obj{{"url": "http://192.0.2.9:80"}}}
		}, false, "which is not behind Service", "traffic"}, // a Service for one address never had another
		"a neighbour outranks the route": {func(r *replica) {
			r.neighbour, r.answer = neighbour(100), answering(http.StatusOK, anyone)
		}, false, "blocked: the router \"theirs@file\"", "blocked: something else, which answers 200"},
		"a neighbour ties with the route, and loses for now": {func(r *replica) {
			r.neighbour, r.answer = neighbour(16), answering(http.StatusOK, "-rank")
		}, false, "blocked: the router \"theirs@file\"", "blocked: competes for the request"},
		"a neighbour ranks below the route": {func(r *replica) { r.neighbour = neighbour(1) }, false, "api,traffic", "traffic"},
		"the entry point has a login": {func(r *replica) {
			r.middlewares, r.answer = []string{"login@file"}, answering(http.StatusUnauthorized, "")
		}, false, "api", "demands a login"},
		"a router that cannot be read answers 401": {func(r *replica) {
			r.answer = answering(http.StatusUnauthorized, "")
		}, false, "blocked: which answers 401", "demands a login"},
		"a newer Traefik gives a tie to the route": {func(r *replica) { r.version, r.neighbour = "3.9.0", neighbour(16) }, false, "api,traffic", "traffic"},
		"a newer Traefik hides how it ranks behind a login": {func(r *replica) {
			r.version, r.neighbour, r.middlewares, r.answer = "4.0.0", neighbour(1), []string{"login@file"}, answering(http.StatusUnauthorized, "")
		}, false, "blocked: newer than liveroute knows", "demands a login"},
		"the backend answers its probe": {func(*replica) {}, true, "api,traffic,probe", "traffic,probe"},
		"the backend fails its probe":   {func(r *replica) { r.answer = deadBackend }, true, "the backend is not up", "the backend is not up"},
	} {
		for confirm, want := range map[string]string{"auto": tc.auto, "traffic": tc.traffic} {
			t.Run(name+"/"+confirm, func(t *testing.T) {
				t.Parallel()
				for how, report := range reportsOn(t, confirm == "traffic", tc.probe, tc.change) {
					words, blocked := strings.CutPrefix(want, "blocked: ")
					if report.Passed() != (report.By.String() == want) || report.Blocked != blocked || (!report.Passed() && !strings.Contains(report.Detail, words)) {
						t.Errorf("%s: got %+v, want %s", how, report, want)
					}
				}
			})
		}
	}
}

// reportsOn asks for a route in each way that there is.
func reportsOn(t *testing.T, byTraffic, probed bool, change func(*replica)) map[string]probe.Report {
	rev := &record.Revision{
		ID: "one", Route: route.Route{Protocol: route.HTTP, Namespace: "team", Path: "/app"}, TrialRules: record.Badge, Reach: record.Reach{Scheme: "https"},
		Backends: []record.Backend{{IP: "192.0.2.1", Port: 80, Scheme: "http", Weight: 1}},
	}
	if byTraffic {
		rev.TrialRules = record.AllTrials
	}
	if probed {
		rev.Route.Probe = &route.Probe{Path: "/"}
	}
	rec := &record.Record{Namespace: "team", ID: rev.Route.Identity().ID(), Tenant: "default", Active: rev}
	config := &Config{Class: &probe.Class{Name: "default"}, ByTraffic: byTraffic, EntryPoints: []string{"web"}}
	want := config.wantedRouter(rec, rev)
	r := &replica{
		router: obj{
			"name": "ours@kubernetescrd", "rule": want.rule, "priority": want.priority, "status": "enabled",
			"using": []string{"web"}, "middlewares": []string{"badge", "headers"}, "service": "app", "tls": obj{},
		},
		service: obj{"status": "enabled", "loadBalancer": obj{"servers": []obj{{"url": "http://192.0.2.1:80"}}}},
	}
	change(r)
	entryPoint := httptest.NewUnstartedServer(r.serveEntryPoint(rec.ID))
	entryPoint.Config.ErrorLog = log.New(io.Discard, "", 0) // it is also asked in plain HTTP
	entryPoint.StartTLS()
	defer entryPoint.Close()
	api := httptest.NewServer(r.serveAPI(entryPoint.Listener.Addr().String()))
	defer api.Close()
	config.APIs, config.EntryPointPorts = []string{api.URL}, map[string]int{"web": entryPoint.Listener.Addr().(*net.TCPAddr).Port}
	store := storeFor(config)
	store.Client = &kube.Client{} // a route to a plain address needs no API server
	prober := New(store, config)
	one, err := prober.States(t.Context(), []*record.Record{rec}, false)
	many, listErr := prober.States(t.Context(), slices.Repeat([]*record.Record{rec}, 2*kube.FewReads), false)
	if err != nil || listErr != nil {
		t.Fatal(err, listErr)
	}
	// The record is then nowhere to be found, which ends a wait that is in vain after a second.
	store.KindsIn = func(string) []*record.Kinds { return nil }
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return map[string]probe.Report{"get": one[0], "list": many[len(many)-1], "add": prober.Await(ctx, probe.Serves{Record: rec, Revision: rev, Client: prober.Client(ctx, rev)})[0]}
}
