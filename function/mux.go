package function

import (
	"context"
	"net/http"
	"strings"

	"go.uber.org/zap"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/claims"
	"github.com/liveroute/liveroute/function/internal/doctor"
	"github.com/liveroute/liveroute/function/internal/eventapi"
	"github.com/liveroute/liveroute/function/internal/hub"
	"github.com/liveroute/liveroute/function/internal/lifecycle"
	"github.com/liveroute/liveroute/function/internal/metrics"
	"github.com/liveroute/liveroute/function/internal/notes"
	"github.com/liveroute/liveroute/function/internal/rest"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/function/internal/web"
	"github.com/liveroute/liveroute/kube"
)

// newMux leads each request to its front door.
func newMux(client *kube.Client, s *settings.Settings, log *zap.Logger) http.Handler {
	store := s.Connect(client)
	known := catalog.New(store, s)
	m := metrics.New(known.Census)
	gate := web.NewGate(client, s, log, m)
	registry, held, echoes := &claims.Registry{Store: store, Settings: s}, notes.Held{Kube: client, Namespace: s.Namespace}, new(web.Echoes)
	routes := routing.New(known, registry, m)

	lifecycleDoor := lifecycle.New(routes)
	hubDoor := hub.Door{Routing: routes, Store: store, Held: held}
	eventDoor := eventapi.Door{Routing: routes, Gate: gate, Echoes: echoes, Lifecycle: lifecycleDoor.Handle}
	doctorDoor := doctor.Door{Routing: routes, Store: store, Settings: s, Echoes: echoes, Held: held}
	restDoor := rest.Door{
		Routing: routes, Claims: registry, Sweeper: lifecycleDoor.Sweeper, Held: held,
		Gate: gate, Batches: rest.NewBatchBudget(), HubEntries: hubDoor.Entries,
	}

	mux := http.NewServeMux()
	for pattern, handler := range restDoor.Handlers() {
		mux.Handle(pattern, gate.WrapAuthenticated(rest.Name, handler))
	}
	mux.Handle("POST /v1/sweep", gate.Wrap(rest.Name, restDoor.Sweep))
	mux.Handle("POST /v1/doctor", gate.WrapAuthenticated(doctor.Name, doctorDoor.Serve))
	forHub := gate.WrapAuthenticated(hub.Name, hubDoor.Serve)
	event, plain := gate.WrapExplaining(eventapi.Name, eventDoor.Serve, eventDoor.Explain), gate.WrapAuthenticated(rest.Name, restDoor.Add)
	mux.HandleFunc("POST /{$}", func(w http.ResponseWriter, r *http.Request) {
		if events.Present(r.Header) {
			event.ServeHTTP(w, r)
		} else {
			plain.ServeHTTP(w, r)
		}
	})
	mux.Handle("OPTIONS /{$}", gate.Wrap(eventapi.Name, eventapi.Handshake))
	mux.Handle("GET /metrics", m.Handler)
	mux.HandleFunc("GET /openapi.json", rest.OpenAPI)
	mux.HandleFunc("GET /health/readiness", healthy)
	mux.HandleFunc("GET /health/liveness", healthy)
	mux.Handle("/", gate.Wrap(rest.Name, unknown(mux)))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The mux would redirect a key with // or .. in it, and a Hub would follow, and store a route that it did not mean.
		if strings.HasPrefix("/"+strings.TrimLeft(r.URL.Path, "/")+"/", hub.Path+"/") {
			forHub.ServeHTTP(w, r)
		} else {
			mux.ServeHTTP(w, r)
		}
	})
}

func healthy(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) }

// unknown answers what the mux has no pattern for, as a problem like any other.
func unknown(mux *http.ServeMux) web.Handler {
	return func(ctx context.Context, call *web.Call) error {
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
			other := call.WithContext(ctx)
			other.Method = method
			if _, pattern := mux.Handler(other); pattern != "/" {
				allowed = append(allowed, method)
			}
		}
		if len(allowed) == 0 {
			return route.NotFound.Errorf("there is nothing at this path; /openapi.json describes the API")
		}
		return call.OnlyMethods(allowed...)
	}
}
