package acceptance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events/route"
)

// TestConformance shows what liveroute does on one Gateway. A case is skipped only if liveroute refuses its feature there.
func TestConformance(t *testing.T) {
	g := newGateway(t)
	run := func(name string, test func(*gateway)) {
		if g.ctx.Err() == nil {
			t.Run(name, func(t *testing.T) { test(g.in(t)) })
		}
	}
	var waiting sync.WaitGroup // these mostly wait, so they run beside the others
	waiting.Go(func() { run("a request that takes 16 s is not cut", slowRequest) })
	waiting.Go(func() { run("only a probe needs a backend that listens", deadBackend) })
	run("the most specific route wins, and a delete gives the path back", mostSpecific)
	run("20 adds and deletes hold at the first request", addsAndDeletes)
	run("a first add below a route in use gives its clients no error", addBelow)
	run("a change drops no request", changes)
	run("names with + and @", func(g *gateway) { g.put(g.route("/a+b@c", g.blue)); g.wantName("/a+b@c") })
	run("a name with an accent and a space", func(g *gateway) { g.offer("path", g.route("/jörg b", g.blue)); g.wantName("/j%C3%B6rg%20b") })
	run("stripPrefix", stripPrefix)
	run("index", index)
	run("weights", weights)
	run("a route dies with its pod", diesWithPod)
	waiting.Wait()
	run("the doctor finds no error", doctor)
	g.ok(context.Cause(g.ctx))
}

// ask asks all replicas at once, and each only once: that is the promise.
func (g *gateway) ask(path string) []string {
	answers, host := make([]string, len(g.replicas)), strings.TrimSuffix(g.host+":"+g.front.Port(), ":")
	var requests sync.WaitGroup
	for i, via := range g.replicas {
		requests.Go(func() {
			answers[i] = g.hub.call(g.ctx, http.MethodGet, "http://"+host+g.prefix+path, "", "Puppet-Via", via)
		})
	}
	requests.Wait()
	return answers
}

func (g *gateway) answers(path string, allowed ...string) error {
	for i, answer := range g.ask(path) {
		if !slices.Contains(allowed, answer) {
			return fmt.Errorf("%s answered %s with %.80q, want one of %q", g.replicas[i], g.host+g.prefix+path, answer, allowed)
		}
	}
	return nil
}

func (g *gateway) want(path, answer string) {
	g.Helper()
	g.ok(g.answers(path, answer))
}

// vacancy returns a check that a path is answered as it is now, without a route. That need not be a 404, as the Gateway may be in use.
func (g *gateway) vacancy(path string) func() error {
	statuses := func() (all string) {
		for _, answer := range g.ask(path) {
			if all += strings.Fields(answer)[0] + " "; slices.Contains([]string{"200 blue", "200 green", "200 doomed"}, answer) {
				all += "from our pod "
			}
		}
		return all
	}
	before := statuses()
	return func() error { return is("the answers for "+path+" without a route", statuses(), before) }
}

func (g *gateway) put(r route.Route) route.Result {
	g.Helper()
	result := must(g.api.Add(g.ctx, r))(g)
	g.ok(has(result.Status.URL, g.front.Scheme+"://"+g.host))
	return result
}

func (g *gateway) unlisted(r route.Route) error {
	listing, err := g.api.List(g.ctx, route.Ref{Host: r.Host, Path: r.Path})
	return errors.Join(err, is("routes that are listed", len(listing.Routes), 0))
}

// offer adds a route with an optional feature. It skips the test at a refusal that matches the feature's name, and leaves nothing.
func (g *gateway) offer(feature string, r route.Route) {
	g.Helper()
	vacant := g.vacancy(strings.TrimPrefix(r.Path, g.prefix))
	_, err := g.api.Add(g.ctx, r)
	if route.Is(err, route.Invalid) && regexp.MustCompile(feature).MatchString(route.AsProblem(err).Detail) {
		g.ok(errors.Join(vacant(), g.unlisted(r)))
		g.Skipf("refused on this Gateway: %v", err)
	}
	g.ok(err)
}

// inUse runs a change while clients ask for a path, of whom each must reach one of the two pods.
func (g *gateway) inUse(path string, change func()) {
	ctx, stop := context.WithTimeout(g.ctx, patience)
	var clients sync.WaitGroup
	clients.Go(func() {
		var lost []error
		n := 0
		for tick := time.Tick(5 * time.Millisecond); n == 0 || ctx.Err() == nil && n < 60_000; n++ {
			if err := g.answers(path, "200 blue", "200 green"); err != nil {
				lost = append(lost, err)
			}
			<-tick
		}
		if g.Logf("%d of %d rounds of requests for %s failed", len(lost), n, path); lost != nil {
			g.Error(lost[0])
		}
	})
	defer clients.Wait()
	defer stop()
	change()
}

func slowRequest(g *gateway) {
	g.put(g.route("/slow", g.blue))
	g.want("/slow?sleep=16s", "200 blue")
}

func deadBackend(g *gateway) {
	probed := g.route("/live", g.blue)
	probed.Probe = &route.Probe{}
	g.put(probed)
	g.want("/live", "200 blue")
	g.put(route.Route{Host: g.host, Path: g.prefix + "/dead", Target: "pod/blue:9"})
	probed.Path, probed.Target = g.prefix+"/probed", "pod/blue:9"
	if _, err := g.api.Add(g.ctx, probed); !route.Is(err, route.NotConfirmed) {
		g.Errorf("with a probe, the add's error is %v, want NotConfirmed", err)
	}
	g.ok(g.api.Delete(g.ctx, route.Ref{Host: probed.Host, Path: probed.Path}))
}

func mostSpecific(g *gateway) {
	// Neither the oldest nor the newest is the longest.
	middle := g.put(g.route("/a", g.green))
	g.put(g.route("/a/b", g.hub))
	g.put(g.route("/", g.blue))
	for path, name := range map[string]string{"/": "blue", "/ab": "blue", "/a": "green", "/a/": "green", "/a/bc": "green", "/a/b": "hub", "/a/b/c?d=1": "hub"} {
		g.want(path, "200 "+name)
	}
	g.ok(g.api.Delete(g.ctx, route.Ref{ID: middle.ID}))
	g.want("/a", "200 blue")
	g.want("/a/b", "200 hub")
}

func addsAndDeletes(g *gateway) {
	vacant := map[string]func() error{}
	for i := range 20 {
		path, p := fmt.Sprint("/user/", i), []*pod{g.blue, g.green}[i%2]
		check := g.vacancy(path)
		vacant[g.put(g.route(path, p)).ID] = check
		g.want(path, "200 "+p.name)
	}
	for id, check := range vacant {
		g.ok(g.api.Delete(g.ctx, route.Ref{ID: id}))
		g.ok(check())
	}
}

func addBelow(g *gateway) {
	g.put(g.route("/", g.blue))
	for i := range 5 {
		path := fmt.Sprint("/user/", i)
		g.inUse(path, func() { g.put(g.route(path, g.green)); g.want(path, "200 green") })
	}
}

func changes(g *gateway) {
	g.put(g.route("/app", g.blue))
	g.inUse("/app/page", func() {
		for i, to := range []route.Destination{{Target: "pod/green:8080"}, {Target: "svc/blue:80"}, {Selector: map[string]string{"app": "green"}, Port: 8080}} {
			g.put(route.Route{Host: g.host, Path: g.prefix + "/app", Destinations: []route.Destination{to}})
			g.want("/app/page", []string{"200 green", "200 blue"}[i%2])
		}
	})
}

// wantName checks that a name's route takes its own paths, unchanged, and no longer name's.
func (g *gateway) wantName(path string) {
	g.Helper()
	g.want(path, "200 blue")
	g.want(path+"/lab?echo", "200 blue "+g.prefix+path+"/lab")
	g.ok(is("a longer name is served too", slices.Contains(g.ask(path+"x"), "200 blue"), false))
}

func stripPrefix(g *gateway) {
	r := g.route("/app", g.blue)
	r.StripPrefix = true
	g.offer("stripPrefix", r)
	g.want("/app/jobs/1?echo", "200 blue /jobs/1")
	g.want("/app/?echo", "200 blue /")
}

func index(g *gateway) {
	r := g.route("/app", g.blue)
	r.Index = "/lab"
	g.offer("index", r)
	g.want("/app", "redirect "+g.prefix+"/app/lab")
	g.want("/app/lab?echo", "200 blue "+g.prefix+"/app/lab")
}

func weights(g *gateway) {
	g.offer("weight|destinations", route.Route{Host: g.host, Path: g.prefix + "/app", Destinations: []route.Destination{
		{Target: "pod/blue:8080", Weight: new(75)}, {Target: "pod/green:8080", Weight: new(25)}, {Target: "pod/hub:8080", Weight: new(0)}}})
	counts, n := map[string]int{}, 0
	for ; n < 400; n += len(g.replicas) {
		for _, answer := range g.ask("/app") {
			counts[answer]++
		}
	}
	// A Gateway may draw lots, so this allows five standard deviations.
	if green := counts["200 green"]; green+counts["200 blue"] != n || green < n*14/100 || green > n*36/100 {
		g.Errorf("75/25/0 split %d requests as %v", n, counts)
	}
}

func diesWithPod(g *gateway) {
	r, vacant := g.route("/doomed", g.startPod("doomed")), g.vacancy("/doomed")
	g.put(r)
	g.want("/doomed", "200 doomed")
	g.kubectl("-n", g.users, "delete", "pod", "doomed")
	g.eventually(vacant) // Kubernetes collects the route, so no answer says when
	g.eventually(func() error { return g.unlisted(r) })
}

func doctor(g *gateway) {
	for _, f := range must(g.api.Doctor(g.ctx))(g).Findings {
		if g.Logf("%s: %s Fix: %s", f.Severity, f.Detail, f.Fix); f.Severity == "error" {
			g.Fail()
		}
	}
}
