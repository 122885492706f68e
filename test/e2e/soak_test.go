package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/stack"
)

var (
	soakOperations = flag.Int("soak.operations", 400, "how many operations TestSoak makes, over both Traefik lines")
	soakSeed       = flag.Uint64("soak.seed", 1, "the seed of its operations and faults")
)

const (
	soakRound   = 100 // operations between two checks
	soakWorkers = 5
	soakRoutes  = 6
	soakTimeout = 3 * time.Second
)

// tally is what a soak did and found.
type tally struct{ operations, readies, unsure, faults, falseReadies, lostChanges, orphans int }

// soak has three instances take concurrent requests for a few routes.
type soak struct {
	e         *env
	vars      vars
	targets   map[string]string // by backend
	instances [3]atomic.Pointer[function]
	proxy     *apiProxy
	valve     *valve
	states    map[string]state
	tally
}

func (e *env) newSoak(services int, overrides vars) *soak {
	s := &soak{e: e, proxy: e.newAPIProxy(e.account), states: map[string]state{}, targets: map[string]string{}}
	s.vars = vars{"KUBECONFIG": s.proxy.kubeconfig, "LIVEROUTE_TIMEOUT": soakTimeout.String()}
	maps.Copy(s.vars, overrides)
	for i := range s.instances {
		s.instances[i].Store(e.startFunction(s.vars))
	}
	for i := range 8 {
		b := e.pod(fmt.Sprint("backend-", i))
		if s.targets[b.name] = b.url; i < services {
			s.targets[b.name] = e.service(b.name).Name
		}
	}
	for i := range soakRoutes {
		s.states[fmt.Sprint("/r", i)] = state{}
	}
	return s
}

func (s *soak) stateOf(r route.Result) state {
	for backend, target := range s.targets {
		if target == r.Target {
			return state{backend, string(r.Data)}
		}
	}
	return state{}
}

// operate makes one seeded request, and after a route.ready asks each replica once.
func (s *soak) operate(rng *rand.Rand, h *history, hangUps bool) {
	f, ctx := s.instances[rng.IntN(len(s.instances))].Load(), s.e.Context()
	if patience := time.Duration(rng.IntN(100)) * time.Millisecond; rng.IntN(25) == 0 && hangUps {
		var hangUp context.CancelFunc
		ctx, hangUp = context.WithTimeout(ctx, patience)
		defer hangUp()
	}
	c := call{path: fmt.Sprint("/r", rng.IntN(soakRoutes)), write: true}
	method, url, body, eventType := http.MethodGet, "/v1/routes/"+route.Identity{Class: "default", Protocol: route.HTTP, Path: c.path}.ID(), obj(nil), ""
	switch kind := rng.IntN(10); {
	case kind < 6:
		c.state = state{fmt.Sprint("backend-", rng.IntN(len(s.targets))), fmt.Sprint(rng.IntN(2))}
		method, url, eventType = http.MethodPost, "/v1/routes", events.TypeAdd
		body = obj{"path": c.path, "target": s.targets[c.state.backend], "data": json.RawMessage(c.state.data), "stripPrefix": c.state.data == "1" && c.path < "/r2"}
	case kind < 8:
		method, body, eventType = http.MethodDelete, obj{"path": c.path}, events.TypeDelete
	default:
		c.write = false
	}
	var headers []string
	if c.write && rng.IntN(2) == 0 {
		method, url = http.MethodPost, "/"
		headers = []string{"Ce-Specversion", "1.0", "Ce-Id", uniqueName("request"), "Ce-Source", "/soak", "Ce-Type", eventType}
	}
	c.start = time.Now()
	r := f.callUntil(ctx, method, url, body, headers...)
	c.end = time.Now()

	var answer struct {
		Target string
		Data   json.RawMessage
		Reason route.Reason
	}
	_ = json.Unmarshal(r.body, &answer)
	if answer.Reason != "" && !slices.Contains([]route.Reason{route.Superseded, route.NotConfirmed, route.Unavailable, route.NotFound}, answer.Reason) {
		s.e.Errorf("%s %s was refused: %s", method, url, r.body)
	}
	switch done := r.status/100 == 2; {
	case !c.write && !done && r.status != http.StatusNotFound:
		return
	case !c.write:
		c.state = s.stateOf(route.Result{Route: route.Route{Target: answer.Target, Data: answer.Data}})
	case !done:
		c.unsure = true
	case eventType == events.TypeAdd:
		for _, t := range s.e.traefiks {
			page, err := stack.Fetch(s.e.Context(), "http://"+t.Web+c.path, "")
			if err != nil {
				s.e.Errorf("cannot ask a replica: %v", err)
			}
			c.served = append(c.served, page.Header.Get(backendHeader))
		}
		c.probed = time.Now()
	}
	h.add(c)
}

// disturb begins a seeded fault, and returns the function that ends it.
func (s *soak) disturb(rng *rand.Rand) (end func()) {
	s.faults++
	tamperWith := func(t tamper) func() {
		var calls atomic.Int32
		s.proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if calls.Add(1)%12 == 0 {
				t(w, r, forward)
			} else {
				forward.ServeHTTP(w, r)
			}
		})
		return func() { s.proxy.set(nil) }
	}
	switch rng.IntN(9) {
	case 0:
		return tamperWith(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
	case 1: // applied, but the answer is lost
		return tamperWith(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			forward.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
		})
	case 2:
		return tamperWith(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { tooManyRequests(w, "0") })
	case 3:
		return tamperWith(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			time.Sleep(300 * time.Millisecond)
			forward.ServeHTTP(w, r)
		})
	case 4:
		return s.e.freeze(s.e.traefiks[rng.IntN(len(s.e.traefiks))])
	case 5:
		return s.valve.shut(watched[rng.IntN(len(watched))]...)
	case 6:
		return s.e.sink.fail(http.StatusServiceUnavailable)
	case 7:
		s.instances[rng.IntN(len(s.instances))].Swap(s.e.startFunction(s.vars)).process.Kill()
		return func() {}
	default:
		f := s.instances[0].Load()
		sweeping := inBackground(func() response { return f.call(http.MethodPost, "/v1/sweep", nil) })
		return func() { sweeping() }
	}
}

// round makes a number of requests, lets things settle with a sweep, and checks what happened.
func (s *soak) round(number uint64, faults bool) {
	h, done := &history{initial: maps.Clone(s.states)}, make(chan struct{})
	go func() {
		defer close(done)
		inFlight(soakRound, soakWorkers, func(i int) { s.operate(rand.New(rand.NewPCG(*soakSeed, number<<32|uint64(i))), h, faults) })
	}()
	for rng, running := rand.New(rand.NewPCG(*soakSeed, ^number)), faults; running; {
		end := s.disturb(rng)
		select {
		case <-done:
			running = false
		case <-time.After(time.Duration(rng.IntN(600)) * time.Millisecond):
		}
		end()
	}
	<-done
	s.proxy.take()
	s.operations += soakRound

	// A request whose caller hung up may still be on its last call, so the first look need not be the final one.
	var final map[string]state
	settled := stack.Poll(s.e.Context(), 20*time.Second, func() error {
		before := s.e.versions()
		s.e.sweep()
		final = map[string]state{}
		for _, r := range s.e.list() {
			final[r.Path] = s.stateOf(r)
		}
		return errors.Join(s.e.strays(), is("versions", s.e.versions(), before))
	})
	if settled != nil {
		s.orphans++
		s.e.Logf("round %d: %v", number, settled)
	}
	for path := range s.states {
		s.states[path] = final[path]
		h.add(call{path: path, state: final[path], start: time.Now(), end: time.Now()})
		if err := stack.Poll(s.e.Context(), 20*time.Second, func() error { return s.e.serves(path, final[path].backend) }); err != nil {
			s.lostChanges++
			s.e.Logf("round %d: Traefik does not serve what is listed: %v", number, err)
		}
	}
	s.judge(number, h)
}

func (s *soak) judge(number uint64, h *history) {
	for _, c := range h.calls {
		if c.unsure {
			s.unsure++
		} else if c.served != nil {
			s.readies++
		}
	}
	for _, c := range h.falseReadies(time.Second) {
		if s.falseReadies++; s.falseReadies <= 3 {
			s.e.Logf("round %d: %s was ready for %s, and served by %q", number, c.path, c.state.backend, c.served)
		}
	}
	for _, path := range h.lostChanges() {
		s.lostChanges++
		s.e.Logf("round %d: the history of %s is not linearizable", number, path)
	}
}

func TestSoak(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		valve := e.addLaggingReplica()
		s := e.newSoak(2, nil)
		s.valve = valve
		for number := uint64(0); s.operations < *soakOperations/2; number++ {
			s.round(number, true)
		}
		fmt.Printf("%s, seed %d: %d operations (%d ready, %d failed or superseded) under %d faults: %d false readies, %d lost changes, %d orphans\n",
			e.line, *soakSeed, s.operations, s.readies, s.unsure, s.faults, s.falseReadies, s.lostChanges, s.orphans)
		if s.falseReadies+s.lostChanges+s.orphans > 0 || s.readies < s.operations/10 {
			e.Fail()
		}
	})
}
