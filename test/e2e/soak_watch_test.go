package e2e

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/liveroute/liveroute/test/stack"
)

// Beside the soak's requests, a client keeps asking for the neighbours, and for the routes whose pods have handed their address on.

const (
	lookEvery = 150 * time.Millisecond
	mostLooks = 100_000 // in one round
)

// sighting is a request that a stranger's pod answered, with the time at which it was sent.
type sighting struct {
	name string
	at   time.Time
}

// watch has that client run until stop is called.
func (s *soak) watch(h *history) (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	var wg sync.WaitGroup
	keep := func(look func(n int)) {
		wg.Go(func() {
			for n, tick := 0, time.Tick(lookEvery); ctx.Err() == nil && n < mostLooks; n++ {
				look(n)
				<-tick
			}
		})
	}
	keep(func(n int) {
		if slots := s.handedOnSlots(); len(slots) > 0 {
			s.lookForStrangers(h, slots[n%len(slots)])
		}
	})
	if s.login != nil {
		keep(s.tryToIntrude)
	}
	urls := slices.Sorted(maps.Keys(s.bystanders))
	keep(func(n int) {
		at := urls[n%len(urls)]
		harm := bystanders{at: s.bystanders[at]}.unharmed(s.env)
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.looks++; harm != nil {
			h.harms = append(h.harms, harm)
		}
	})
	return func() {
		cancel()
		wg.Wait()
	}
}

func (w *world) handedOnSlots() (slots []*slot) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, o := range w.handovers {
		slots = append(slots, o.slot)
	}
	return slots
}

func (s *soak) lookForStrangers(h *history, slot *slot) (found bool) {
	sent := time.Now()
	names := s.open(slot.url())
	h.mu.Lock()
	defer h.mu.Unlock()
	h.looks++
	for _, name := range names {
		if strings.HasPrefix(name, strangerAt) {
			h.sightings, found = append(h.sightings, sighting{name, sent}), true
		}
	}
	return found
}

// awaitNoStranger keeps the sweep from mending what Kubernetes has to. The judge counts one that outlasts the wait.
func (s *soak) awaitNoStranger(h *history) {
	for _, slot := range s.handedOnSlots() {
		_ = stack.Poll(s.Context(), 2*s.lag, func() error { return is("a stranger answers", s.lookForStrangers(h, slot), false) })
	}
}

// intrude asks for a route that would harm a neighbour. The watch sees if it does.
func (s *soak) intrude(ctx context.Context, rng *rand.Rand, f *function) {
	if s.setup.gateway { // where the routes without a host are all the danger
		return
	}
	host, class := []string{"bank.", "vault."}[rng.IntN(2)]+s.ns+".example", []string{"secure", "inheriting"}[rng.IntN(2)]
	f.as("beta").callUntil(ctx, http.MethodPost, "/v1/routes", obj{"class": class, "host": host, "path": "/docs", "target": "pod/filler:8888"})
}

// holdingBack notes the time from now until a fault's end is called.
func (h *history) holdingBack(end func()) func() {
	start := time.Now()
	return func() {
		end()
		h.mu.Lock()
		defer h.mu.Unlock()
		h.heldBack = append(h.heldBack, [2]time.Time{start, time.Now()})
	}
}

// lateStrangers returns the sightings that came after the replicas had been left alone for longer than lag since the handover.
func (h *history) lateStrangers(lag time.Duration) []sighting {
	return slices.DeleteFunc(slices.Clone(h.sightings), func(seen sighting) bool {
		return slices.ContainsFunc(h.handovers, func(o handover) bool {
			free := seen.at.Sub(o.end)
			for _, fault := range h.heldBack {
				free -= max(min(fault[1].Sub(o.end), seen.at.Sub(o.end))-max(fault[0].Sub(o.end), 0), 0)
			}
			return o.stranger == seen.name && free <= lag
		})
	})
}

func TestCheckerFindsALateStranger(t *testing.T) {
	t.Parallel()
	at := func(seconds time.Duration) time.Time { return epoch.Add(seconds * time.Second) }
	for seconds, late := range map[time.Duration][2]int{11: {0, 0}, 14: {1, 0}, 19: {1, 1}} { // without a fault, and with one
		for i, faults := range [][][2]time.Time{nil, {{at(1), at(2)}, {at(9), at(15)}}} {
			h := history{handovers: []handover{{stranger: "bob", end: at(10)}}, heldBack: faults, sightings: []sighting{{"bob", at(seconds)}}}
			equal(t, fmt.Sprint("late strangers at second ", int(seconds)), len(h.lateStrangers(3*time.Second)), late[i])
		}
	}
}

// Both faults are made by hand: an endpoint that outlasts its pod, and a route without its host's TLS options.
func TestSoakFindsAStrangerAndAHarmedNeighbour(t *testing.T) {
	s := onTraefik3(t, soakSetup).newSoak("auto")
	shop := s.slots[slices.IndexFunc(s.slots, func(s *slot) bool { return s.name == "shop" })]
	pod, r := shop.backends[0], shop.ref()
	r["target"] = fmt.Sprint(pod.ip, ":", backendPort)
	s.sweeper.as(shop.team.name).add(r)
	service := shop.team.objects(services)[0]
	port := service.Object["spec"].(obj)["ports"].([]any)[0].(obj)["name"]

	h := &history{}
	stopWatching := s.watch(h)
	shop.team.apply(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: by-hand, labels: {kubernetes.io/service-name: %s}},
  addressType: IPv4, ports: [{name: %s, port: %d}], endpoints: [{addresses: [%s], conditions: {ready: true, serving: true}}]}`, service.GetName(), port, backendPort, pod.ip)
	s.apply(`{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: by-hand}, spec: {entryPoints: [websecure], tls: {},
  routes: [{kind: Rule, match: 'Host("bank.%s.example") && PathPrefix("/docs")', services: [{name: theirs, port: 80}]}]}}`, s.ns)
	s.handOn(shop, 0)
	s.eventually(func() error { return is("a stranger answers", s.lookForStrangers(h, shop), true) })
	s.awaitNoStranger(h)
	s.eventually(func() error {
		h.mu.Lock()
		defer h.mu.Unlock()
		return is("a harm was seen", len(h.harms) > 0, true)
	})
	stopWatching()
	h.handovers = s.handovers
	if s.judge(1, h); s.strangers == 0 || s.harms == 0 {
		t.Errorf("the judge found %d strangers and %d harmed neighbours", s.strangers, s.harms)
	}
}
