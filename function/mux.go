package function

import (
	"context"
	"net/http"
	"strings"

	"go.uber.org/zap"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/activity"
	"github.com/liveroute/liveroute/function/internal/claims"
	"github.com/liveroute/liveroute/function/internal/classes"
	"github.com/liveroute/liveroute/function/internal/doctor"
	"github.com/liveroute/liveroute/function/internal/echo"
	"github.com/liveroute/liveroute/function/internal/eventapi"
	"github.com/liveroute/liveroute/function/internal/held"
	"github.com/liveroute/liveroute/function/internal/hubapi"
	"github.com/liveroute/liveroute/function/internal/lifecycle"
	"github.com/liveroute/liveroute/function/internal/metrics"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/proxy/gatewayapi"
	"github.com/liveroute/liveroute/function/internal/proxy/traefikcrd"
	"github.com/liveroute/liveroute/function/internal/rest"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/function/internal/sweep"
	"github.com/liveroute/liveroute/function/internal/web"
	"github.com/liveroute/liveroute/kube"
)

// newMux leads each request to its front door.
func newMux(client *kube.Client, s *settings.Settings, log *zap.Logger) http.Handler {
	m := metrics.New()
	gate := web.NewGate(client, s, log, m)
	client.Use(s)
	classSet := classes.NewSet(s, func(c *settings.Class) proxy.Proxy {
		if c.Output() == kube.GatewayAPI {
			return gatewayapi.New(client, c)
		}
		return traefikcrd.New(client, c)
	})
	registry := &claims.Registry{Kube: client, Settings: s, Classes: classSet}
	keeper, heldRoutes := &activity.Keeper{Kube: client, Settings: s, Classes: classSet}, held.Register{Kube: client, Namespace: s.Namespace}
	service := &routing.Service{Kube: client, Settings: s, Classes: classSet, Claims: registry, Activity: keeper, Metrics: m}
	lifecycleDoor := lifecycle.Door{Routing: service, Kube: client, Classes: classSet}
	sweeper := &sweep.Sweeper{Kube: client, Settings: s, Classes: classSet, Claims: registry, Routing: service, Activity: keeper, Follower: lifecycleDoor}
	lifecycleDoor.SweepPod = sweeper.SweepPod
	hubDoor := hubapi.Door{Routing: service, Kube: client, Held: heldRoutes}
	restDoor := rest.Door{Routing: service, Claims: registry, Sweeper: sweeper, Held: heldRoutes, Gate: gate, Batches: rest.NewBatchBudget(), HubEntries: hubDoor.Entries}
	echoes := new(echo.Waiters)
	eventDoor := eventapi.Door{Routing: service, Gate: gate, Echoes: echoes, Lifecycle: lifecycleDoor.Handle}

	mux := http.NewServeMux()
	for pattern, handler := range restDoor.Handlers() {
		mux.Handle(pattern, gate.Guard(rest.Name, handler))
	}
	mux.Handle("POST /v1/sweep", gate.Admit(rest.Name, restDoor.Sweep))
	mux.Handle("POST /v1/doctor", gate.Guard(doctor.Name, doctor.Door{Routing: service, Kube: client, Settings: s, Echoes: echoes, Held: heldRoutes}.Serve))
	hub := gate.Guard(hubapi.Name, hubDoor.Serve)
	event, plain := gate.AdmitExplaining(eventapi.Name, eventDoor.Serve, eventDoor.Explain), gate.Guard(rest.Name, restDoor.Add)
	mux.HandleFunc("POST /{$}", func(w http.ResponseWriter, r *http.Request) {
		if events.Present(r.Header) {
			event.ServeHTTP(w, r)
		} else {
			plain.ServeHTTP(w, r)
		}
	})
	mux.Handle("OPTIONS /{$}", gate.Admit(eventapi.Name, eventapi.Handshake))
	mux.Handle("GET /metrics", m.Handler)
	mux.HandleFunc("GET /openapi.json", rest.OpenAPI)
	mux.HandleFunc("GET /health/readiness", healthy)
	mux.HandleFunc("GET /health/liveness", healthy)
	mux.Handle("/", gate.Admit(rest.Name, unknown(mux)))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The mux would redirect a key with // or .. in it, and a Hub would follow, and store a route that it did not mean.
		if strings.HasPrefix("/"+strings.TrimLeft(r.URL.Path, "/")+"/", hubapi.Path+"/") {
			hub.ServeHTTP(w, r)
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
