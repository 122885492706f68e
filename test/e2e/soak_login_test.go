package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/stack"
)

// soakLogin is a world's login, with three users' sessions and what the backends have seen of them.
type soakLogin struct {
	*stack.Login
	ada, bob, mallory          visitor
	attempts, intruders, leaks atomic.Int32
	opened                     atomic.Int32
}

const (
	gatedName = "gated"
	// toBob follows the name of a backend that answered bob, whom only some versions of a route allow.
	toBob = " to bob"
)

func (w *world) addLogin() {
	login := w.startLogin(nil)
	w.login = &soakLogin{Login: login, ada: signIn(w.T, login, "ada"), bob: signIn(w.T, login, "bob"), mallory: signIn(w.T, login, "mallory")}
	for i, options := range []obj{{"errorPage": obj{"target": "errors"}}, {"index": "/lab"}} {
		name := fmt.Sprint(gatedName, i)
		w.slots = append(w.slots, &slot{
			name: name, team: w.teams[0], gated: true, options: options, targeting: []targeting{byIP, bySplit}[i],
			identity: route.Identity{Class: "shared", Protocol: route.HTTP, Host: name + appsDomain, Path: "/"},
		})
	}
}

// usualVisitor is ada where a route needs that, and every other time elsewhere.
func (w *world) usualVisitor(url string) visitor {
	if w.login == nil || !strings.HasPrefix(url, "http") || (!strings.Contains(url, gatedName) && w.login.opened.Add(1)%2 == 0) {
		return nil
	}
	return w.login.ada
}

// servedToBob returns the backends of a gated route that answer him.
func (w *world) servedToBob(slot, url string) (names []string) {
	if !strings.HasPrefix(slot, gatedName) {
		return nil
	}
	for _, name := range w.openAs(w.login.bob, url) {
		if atAddressOf(slot, name) {
			names = append(names, name+toBob)
		}
	}
	return names
}

// tryToIntrude asks a gated route as someone who is never allowed, by one of its rules.
func (s *soak) tryToIntrude(n int) {
	keys := append(s.teams[0].trialKeys(), "route")
	for _, slot := range s.slots {
		for _, who := range []visitor{nil, s.login.mallory} {
			if slot.gated {
				s.login.attempts.Add(int32(len(s.openAs(who, slot.url()+"?x=1&liveroute-probe="+keys[n%len(keys)]))))
			}
		}
	}
}

// noteArrival judges a request at a backend. l may be nil.
func (l *soakLogin) noteArrival(backend string, r *http.Request) {
	if l != nil && strings.HasPrefix(backend, gatedName) && !slices.Contains([]string{"ada", "bob"}, r.Header.Get("X-Auth-Request-Email")) {
		l.intruders.Add(1)
	}
	if l != nil && strings.Contains(r.Header.Get("Cookie"), "_oauth2_proxy") {
		l.leaks.Add(1)
	}
}

func (l *soakLogin) faults() int {
	if l == nil {
		return 0
	}
	return int(l.intruders.Load() + l.leaks.Load())
}

// The fault is made by hand: a rule that leads around the login.
func TestSoakFindsAnIntruderAndALeakedSession(t *testing.T) {
	setup := soakSetup
	setup.login = true
	s := onTraefik3(t, setup).newSoak("auto")
	slot := s.slots[slices.IndexFunc(s.slots, func(s *slot) bool { return s.gated })]
	slot.team.service(slot.backends[0].name)
	slot.team.foreignRoute("by-hand", "Host(`"+slot.identity.Host+"`)", slot.backends[0].name)
	s.eventually(func() error {
		s.tryToIntrude(0)
		return is("whether both were counted", s.login.intruders.Load() > 0 && s.login.leaks.Load() > 0, true)
	})
	served := s.servedToBob(slot.name, slot.url())
	equal(t, "whether a version without bob accounts for his answer", len(served) == 0 || state{Backends: slot.backends[0].name}.has(served[0]), false)
}
