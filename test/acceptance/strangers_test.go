package acceptance

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/programs"
)

// ends are the ways in which a pod gives its address up.
var ends = map[string]func(*site, *pod){
	"finishes": func(s *site, p *pod) { s.hub.call(s.ctx, http.MethodPost, p.route("").Target+"/exit", "") },
	"deleted":  func(s *site, p *pod) { s.kubectl("-n", s.users, "delete", "pod", p.name, "--wait=false") },
	"evicted": func(s *site, p *pod) {
		eviction := fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, p.name)
		must(s.try(programs.Kubectl, eviction, "create", "--raw", "/api/v1/namespaces/"+s.users+"/pods/"+p.name+"/eviction", "-f", "-"))(s)
	},
}

func routeEndsWithPod(s *site) {
	pods := map[string]*pod{}
	for name := range ends {
		p := s.startPod(name)
		pods[name] = p
		s.ok(s.add("/user/"+name, p))
		// Nothing listens on the port 9, so every request there gets the error page.
		page := &route.ErrorPage{Target: p.route("").Target}
		must(s.api.Add(s.ctx, route.Route{Path: "/dead/" + name, Target: "pod/hub:9", ErrorPage: page}))(s)
		must(s.api.Add(s.ctx, route.Route{Path: "/live/" + name, Target: "pod/hub:8080", ErrorPage: page}))(s)
		s.eventually(func() error { return has(s.fetch(s.front()+"/dead/"+name), name) })
	}
	s.awaitZero("liveroute")
	for name, p := range pods {
		stop := s.watchForStrangers("/user/"+name, "/dead/"+name+"?token=secret")
		ends[name](s, p)
		handedOn := s.takeAddress(p)
		stop()
		s.ok(s.serves("/live/"+name, s.hub))
		if !handedOn && onOwnNode {
			s.Fatal("the node gave no new pod the IP")
		} else if !handedOn {
			s.Logf("this network gave no new pod the IP of the pod that was %s", name)
		}
	}
	if !s.eventing { // whose events wake it to announce the routes' end
		s.ok(s.isAtZero("liveroute"))
	}
}

const stranger = "stranger-"

// takeAddress starts pods, one right after the other, until one has the address of a pod that is ending and answers there.
func (s *site) takeAddress(old *pod) bool {
	var names []string
	defer func() { s.kubectl(append([]string{"-n", s.users, "delete", "pod"}, names...)...) }()
	for i := range 12 {
		name, ip := fmt.Sprint(stranger, old.name, "-", i), ""
		names = append(names, name)
		s.apply(s.users, podManifest, name, s.puppetImage)
		s.eventually(func() error {
			ip = s.get(s.users, "pod/"+name, "{.status.podIP}")
			return is("it has an address", ip != "", true)
		})
		if ip == old.ip {
			s.eventually(func() error { return has(s.fetch(old.route("").Target), name) })
			return true
		}
	}
	return false
}

// watchForStrangers requests each path every 30 ms, whether or not the request before has been answered. stop lets that go on for a second.
func (s *site) watchForStrangers(paths ...string) (stop func()) {
	const every, most = 30 * time.Millisecond, 10_000
	var left, sent, leaked atomic.Int32
	left.Store(most)
	var requests sync.WaitGroup
	requests.Go(func() {
		for tick := time.Tick(every); left.Add(-1) > 0 && s.ctx.Err() == nil; <-tick {
			for _, path := range paths {
				requests.Go(func() {
					ctx, cancel := context.WithTimeout(s.ctx, 10*time.Second)
					defer cancel()
					if sent.Add(1); strings.Contains(s.hub.call(ctx, http.MethodGet, s.front()+path, ""), stranger) {
						leaked.Add(1)
					}
				})
			}
		}
	})
	return func() {
		left.Store(int32(time.Second / every))
		requests.Wait()
		if s.Logf("%d of %d requests for %v reached a stranger", leaked.Load(), sent.Load(), paths); leaked.Load() > 0 {
			s.Fail()
		}
	}
}

func imageStays(s *site) {
	_, err := s.try(programs.Kubectl, "", s.kubeconfigAs(s.own, "liveroute"), "-n", s.users, "set", "image", "pod/hub", "puppet=other")
	s.ok(has(fmt.Sprint(err), "may only set a pod's label"))
}
