package e2e

import (
	"cmp"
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
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

var (
	soakOperations = flag.Int("soak.operations", 100, "how many operations TestSoak makes, on a Gateway, and for each way to confirm on each Traefik line")
	soakSeed       = flag.Uint64("soak.seed", 1, "the seed of its operations and faults")
)

const (
	soakRound   = 100 // operations between two checks
	soakWorkers = 6
	soakTimeout = 3 * time.Second
	// soakPerSeed divides a long soak into runs that go side by side, and that can be repeated one by one.
	soakPerSeed = 2500
	// soakSettling leaves room for a sweep that takes its whole timeout, and for the next, which must find nothing to do.
	soakSettling = 2 * time.Minute
	sweepToken   = "broom"
)

// tally is what a soak did and found.
type tally struct{ operations, readies, batched, unsure, faults, handedOn, falseReadies, lostChanges, orphans, looks, strangers, harms, redelivered, lastEvents, falseEvents int }

// soak has three instances take concurrent requests for the routes of a world.
type soak struct {
	*world
	seed      uint64
	vars      vars
	instances [3]atomic.Pointer[function]
	// sweeper sweeps between rounds, and has the time for it.
	sweeper *function
	// batcher has the time for batches, which wait for their slowest entry.
	batcher *function
	proxy   *apiProxy
	valve   *valve
	states  map[string]state
	// lag is the time that a replica which nothing holds back is given to follow Kubernetes.
	lag time.Duration
	tally

	// delivered are events that have had their outcome, and that a broker may deliver again.
	deliveredMu sync.Mutex
	delivered   []func(context.Context, int) response
}

var soakSetup = setup{
	replicas: 1, neighbours: true, roles: tenantRoles,
	traefik: []string{"--providers.kubernetescrd.allowemptyservices=true"},
}

// newSoak takes a value of LIVEROUTE_CONFIRM, or the word gateway.
func (e *env) newSoak(confirm string) *soak {
	s := &soak{world: e.newWorld(confirm != "traffic" && !e.setup.gateway), proxy: e.newAPIProxy(e.account), states: map[string]state{}, seed: *soakSeed}
	timeout := soakTimeout
	if e.setup.gateway { // where requests queue behind Traefik's five writes of a status a second
		timeout *= 3
	}
	s.lag, s.valve = timeout, e.addLaggingReplica()
	if confirm == "traffic" { // where each new instance first waits for a sentinel
		timeout *= 3
	}
	s.vars = vars{"LIVEROUTE_CONFIG": s.config(confirm), "LIVEROUTE_SWEEP_TOKEN": sweepToken}
	s.sweeper = e.startFunction(s.vars).as(sweepToken)
	maps.Copy(s.vars, vars{"KUBECONFIG": s.proxy.kubeconfig, "LIVEROUTE_TIMEOUT": timeout.String()})
	patient := maps.Clone(s.vars)
	patient["LIVEROUTE_TIMEOUT"] = (4 * timeout).String()
	s.batcher = e.startFunction(patient)
	for i := range s.instances {
		s.instances[i].Store(e.startFunction(s.vars))
	}
	for _, slot := range s.slots {
		s.states[slot.name] = state{}
	}
	e.moveIn(e.site("bystander", "example.com"))
	for _, path := range []string{"/", "/user/ada", "/a+b/j%C3%B6rg"} {
		s.bystanders["http://example.com"+path] = "200 theirs"
	}
	e.eventually(func() error { return s.bystanders.unharmed(e) })
	return s
}

// operate makes one seeded request, and after a ready asks each replica once for the URL that came with it.
func (s *soak) operate(rng *rand.Rand, h *history, hangUps bool) {
	slot, ctx := s.slots[rng.IntN(len(s.slots))], s.Context()
	f := s.instances[rng.IntN(len(s.instances))].Load().as(slot.team.name)
	if patience := time.Duration(rng.IntN(100)) * time.Millisecond; rng.IntN(25) == 0 && hangUps {
		var hangUp context.CancelFunc
		ctx, hangUp = context.WithTimeout(ctx, patience)
		defer hangUp()
	}
	if rng.IntN(25) == 0 {
		s.operateBatch(ctx, rng, h, slot.team)
		return
	}
	if rng.IntN(25) == 0 {
		s.intrude(ctx, rng, f)
	}
	if rng.IntN(6) == 0 {
		s.redeliver(ctx, rng)
	}
	c := call{route: slot.name, write: true}
	method, url, body, eventType := http.MethodGet, "/v1/routes/"+slot.identity.ID(), obj(nil), ""
	switch kind := rng.IntN(10); {
	case kind < 6:
		method, url, eventType = http.MethodPost, "/v1/routes", events.TypeAdd
		body, c.state = slot.version(rng)
	case kind < 8:
		method, body, eventType = http.MethodDelete, slot.ref(), events.TypeDelete
	default:
		c.write = false
	}
	var headers []string
	if c.write && rng.IntN(2) == 0 {
		method, url = http.MethodPost, "/"
		headers = []string{"Ce-Specversion", "1.0", "Ce-Id", uniqueName("request"), "Ce-Source", "/soak", "Ce-Type", eventType}
	}
	timed := headers != nil && rng.IntN(4) > 0
	if c.start = time.Now(); timed {
		headers = append(headers, "Ce-Time", stamp())
	}
	r := f.callUntil(ctx, method, url, body, headers...)
	if c.end = time.Now(); timed && r.status == http.StatusOK {
		s.deliveredMu.Lock()
		s.delivered = append(s.delivered, func(ctx context.Context, instance int) response {
			return s.instances[instance].Load().as(slot.team.name).callUntil(ctx, method, url, body, headers...)
		})
		s.deliveredMu.Unlock()
	}
	s.note(h, c, answerIn(r))
}

// answerIn reads a response as that of one entry in a batch. Its problem is empty if none came.
func answerIn(r response) (a route.Answer) {
	if r.status/100 == 2 {
		a.Result = new(route.Result)
		_ = json.Unmarshal(r.body, a.Result)
	} else {
		a.Problem = new(route.Problem)
		_ = json.Unmarshal(r.body, a.Problem)
	}
	return a
}

// note adds a call to the history, with what its answer says and what the replicas serve now.
func (s *soak) note(h *history, c call, a route.Answer) {
	result, problem := cmp.Or(a.Result, new(route.Result)), cmp.Or(a.Problem, new(route.Problem))
	if a.Problem != nil && !c.write && problem.Reason != route.NotFound {
		return
	}
	c.unsure = c.write && a.Problem != nil
	if !slices.Contains([]route.Reason{"", route.Superseded, route.NotConfirmed, route.Unavailable, route.NotFound}, problem.Reason) {
		c.refusal = problem.Detail
	}
	if !c.write {
		c.state = stateIn(result.Data)
	}
	if result.Status.State == route.Ready {
		c.served = append(s.open(result.Status.URL), s.servedToBob(c.route, result.Status.URL)...)
		c.probed = time.Now()
	}
	h.add(c)
}

// disturb begins a seeded fault, and returns the function that ends it.
func (s *soak) disturb(rng *rand.Rand, h *history) (end func()) {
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
		return h.holdingBack(s.freeze(s.traefiks[rng.IntN(len(s.traefiks))]))
	case 5:
		kinds := watched
		if s.setup.gateway {
			kinds = [][]string{{"httproutes"}, {"tlsroutes"}, {"services"}, {"endpointslices"}}
		}
		return h.holdingBack(s.valve.shut(kinds[rng.IntN(len(kinds))]...))
	case 6:
		return s.sink.fail(http.StatusServiceUnavailable)
	case 7:
		s.instances[rng.IntN(len(s.instances))].Swap(s.startFunction(s.vars)).process.Kill()
		return func() {}
	default:
		f := s.instances[0].Load().as(sweepToken)
		sweeping := inBackground(func() response { return f.call(http.MethodPost, "/v1/sweep", nil) })
		return func() { sweeping() }
	}
}

// churn has pods hand their addresses on until done is closed. The source of pod events tells of every other one.
func (s *soak) churn(rng *rand.Rand, done <-chan struct{}) {
	eligible := slices.DeleteFunc(slices.Clone(s.slots), func(s *slot) bool { return s.targeting == bySplit })
	for {
		select {
		case <-done:
			return
		case <-time.After(time.Duration(rng.IntN(2000)) * time.Millisecond):
		}
		slot := eligible[rng.IntN(len(eligible))]
		pod := s.handOn(slot, rng.IntN(len(slot.backends)))
		if s.handedOn++; rng.IntN(2) == 0 {
			s.instances[1].Load().as(slot.team.name).podEvent(slot.team.ns, pod)
		}
	}
}

// round makes a number of requests, lets things settle with a sweep, and checks what happened.
func (s *soak) round(number uint64, faults bool) {
	seeded := func(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(s.seed, number<<32|stream)) }
	h, done := &history{initial: maps.Clone(s.states)}, make(chan struct{})
	stopWatching := s.watch(h)
	var wg sync.WaitGroup
	wg.Go(func() {
		defer close(done)
		inFlight(soakRound, soakWorkers, func(i int) { s.operate(seeded(uint64(i)), h, faults) })
	})
	if faults {
		wg.Go(func() { s.churn(seeded(soakRound), done) })
	}
	for rng, running := seeded(soakRound+1), faults; running; {
		end := s.disturb(rng, h)
		select {
		case <-done:
			running = false
		case <-time.After(time.Duration(rng.IntN(600)) * time.Millisecond):
		}
		end()
	}
	wg.Wait()
	s.proxy.take()
	s.operations += soakRound
	s.awaitNoStranger(h)
	s.checkLastEvents(number)
	s.settle(number, h)
	stopWatching()
	h.handovers, s.handovers = s.handovers, nil
	s.judge(number, h)
	for _, remove := range s.leftovers {
		remove()
	}
	s.leftovers = nil
}

// settle sweeps until nothing changes, and compares what is listed then with what is served.
func (s *soak) settle(number uint64, h *history) {
	// A request whose caller hung up may still be on its last call, so the first look need not be the final one.
	var listed map[string]route.Result
	var last sweepReport
	versions := func() string { return s.teams[0].versions() + s.teams[1].versions() }
	settled := stack.Poll(s.Context(), soakSettling, func() error {
		before := versions()
		last = s.sweeper.sweep()
		listed = map[string]route.Result{}
		for _, t := range s.teams {
			for _, r := range s.sweeper.as(t.name).list() {
				listed[r.ID] = r
			}
		}
		return errors.Join(s.teams[0].strays(), s.teams[1].strays(), is("versions", versions(), before))
	})
	if settled != nil {
		s.orphans++
		s.Logf("round %d: %v\nThe last sweep said: %+v", number, settled, last)
	}
	for _, slot := range s.slots {
		r, exists := listed[slot.identity.ID()]
		final := stateIn(r.Data)
		s.states[slot.name] = final
		h.add(call{route: slot.name, state: final, start: time.Now(), end: time.Now()})
		err := stack.Poll(s.Context(), 20*time.Second, func() error {
			if !exists {
				names := s.open(slot.url())
				return is(fmt.Sprint("whether ", names, " are the route's"), slices.ContainsFunc(names, func(name string) bool { return atAddressOf(slot.name, name) }), false)
			}
			names := s.open(r.Status.URL)
			return is(fmt.Sprint("whether ", names, " are ", final), slot.shadowed || !slices.ContainsFunc(names, func(name string) bool { return !final.has(name) }), true)
		})
		if err != nil {
			s.lostChanges++
			s.Logf("round %d: Traefik does not serve what is listed for %s: %v", number, slot.name, err)
		}
	}
}

func (s *soak) judge(number uint64, h *history) {
	for _, c := range h.calls {
		if c.unsure {
			s.unsure++
		} else if c.served != nil {
			if s.readies++; c.batched {
				s.batched++
			}
		}
		if c.refusal != "" && !h.handedOn(c.state, time.Time{}, c.end) {
			s.Errorf("round %d: a request for %s was refused: %s", number, c.route, c.refusal)
		}
	}
	for _, c := range h.falseReadies(time.Second) {
		if s.falseReadies++; s.falseReadies <= 5 {
			s.Logf("round %d: %s was ready for %v, and served by %q\n%s", number, c.route, c.state, c.served, h.around(c))
		}
	}
	for _, seen := range h.lateStrangers(s.lag) {
		if s.strangers++; s.strangers <= 5 {
			s.Logf("round %d: %s still answered at %s", number, seen.name, seen.at.Format(time.StampMilli))
		}
	}
	for _, harm := range h.harms {
		if s.harms++; s.harms <= 5 {
			s.Logf("round %d: %v", number, harm)
		}
	}
	s.looks += h.looks
	for _, name := range h.lostChanges() {
		s.lostChanges++
		s.Logf("round %d: the history of %s is not linearizable", number, name)
	}
}

func (s *soak) print(confirm string) {
	fmt.Printf("%s, %s, seed %d: %d operations (%d ready, of them %d in batches, and %d failed or superseded) under %d faults and %d reused addresses: %d false readies, %d lost changes, %d orphans; "+
		"in %d looks, %d strangers and %d harmed neighbours; with %d redelivered events, %d of %d last events were false\n",
		s.line, confirm, s.seed, s.operations, s.readies, s.batched, s.unsure, s.faults, s.handedOn, s.falseReadies, s.lostChanges, s.orphans, s.looks, s.strangers, s.harms,
		s.redelivered, s.falseEvents, s.lastEvents)
	if l := s.login; l != nil {
		fmt.Printf("  with a login: %d of %d requests of others reached a backend, and %d sessions\n", l.intruders.Load(), l.attempts.Load(), l.leaks.Load())
	}
}

func (s *soak) run(confirm string, operations int) {
	rng := rand.New(rand.NewPCG(s.seed, 0))
	for number := uint64(1); s.operations < operations; number++ {
		s.reshuffle(rng, 0.2)
		s.round(number, true)
		if s.operations%1000 == 0 && s.operations < operations {
			s.print(confirm)
		}
	}
	if s.print(confirm); s.falseReadies+s.lostChanges+s.orphans+s.strangers+s.harms+s.falseEvents+s.login.faults() > 0 || s.readies < s.operations/20 {
		s.Fail()
	}
}

func TestSoak(t *testing.T) {
	t.Parallel()
	rows := []struct {
		confirm string
		line    programs.Program
		login   bool
	}{
		{"gateway", traefik3, false}, {"auto", traefik3, false}, {"traffic", traefik2, true},
		{"auto", traefik2, false}, {"traffic", traefik3, false}, {"auto", traefik3, true},
	}
	if *soakOperations <= soakRound { // the short run has each way and each line once
		rows = rows[:3]
	}
	for _, row := range rows {
		for done := 0; done < *soakOperations; done += soakPerSeed {
			seed := *soakSeed + uint64(done)
			t.Run(fmt.Sprint(row.confirm, "/", row.line, map[bool]string{true: "/login"}[row.login], "/seed-", seed), func(t *testing.T) {
				// The short run has the other tests beside it. With its rows at once too, nearly every request times out.
				if *soakOperations > soakRound {
					t.Parallel()
				}
				setup := soakSetup
				setup.gateway, setup.login, setup.race = row.confirm == "gateway", row.login, *soakOperations <= soakRound
				s := newEnv(t, row.line, setup).newSoak(row.confirm)
				s.seed = seed
				s.run(row.confirm, min(soakPerSeed, *soakOperations-done))
			})
		}
	}
}

// The negative control: the function is not told of one replica, and that lags.
func TestSoakFindsTheFalseReadiesOfASkippedReplica(t *testing.T) {
	s := onTraefik3(t, soakSetup).newSoak("auto")
	s.publishReplicas(s.traefiks[0])
	open, readies := s.valve.shut(watched[0]...), len(s.sink.Events(events.TypeReady))
	var lag sync.WaitGroup
	lag.Go(func() {
		defer open() // so that the round can settle
		_ = stack.Poll(s.Context(), time.Minute, func() error {
			return is("whether routes were announced", len(s.sink.Events(events.TypeReady)) > readies+2*soakWorkers, true)
		})
	})
	s.round(1, false)
	lag.Wait()
	if s.print("auto, but for one replica"); s.falseReadies == 0 {
		t.Error("the judge found no false ready")
	}
}
