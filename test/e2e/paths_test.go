package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
)

// escape percent-encodes all of a segment but letters, digits, _.-~ and the characters in raw.
func escape(segment, raw string) string {
	var s strings.Builder
	for _, c := range []byte(segment) {
		if c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || strings.IndexByte("_.-~"+raw, c) >= 0 {
			s.WriteByte(c)
		} else {
			fmt.Fprintf(&s, "%%%02X", c)
		}
	}
	return s.String()
}

// spellings returns a segment as Python, JupyterHub, encodeURIComponent, Go and a browser send it.
func spellings(segment string) []string {
	return []string{escape(segment, ""), escape(segment, "@"), escape(segment, "!'()*"), url.PathEscape(segment), escape(segment, "!$&'()*+,:;=@[]")}
}

// checkNames gives each name a route, and checks that each route takes its own spellings and nothing near them.
func (e *env) checkNames(names []string) {
	e.add(to("/", e.pod("hub").url))
	ip := e.pod("users").ip
	served := map[string]string{}
	for i, name := range names {
		b := e.backend(fmt.Sprint("user-", i), ip, 10000+i)
		r := e.post(to("/user/"+escape(name, ""), b.url))
		if e.line.Version == traefik2.Version && strings.ContainsAny(name, "{}%") {
			r.refused(route.Invalid, "path holds", "Traefik "+e.line.Version)
			served[name] = "hub"
			continue
		}
		equal(e, "url of "+name, r.want(http.StatusCreated).result().Status.URL, "/user/"+url.PathEscape(name))
		served[name] = b.name
	}
	for name, backend := range served {
		for _, spelling := range spellings(name) {
			e.wantServed("/user/"+spelling, backend)
			e.wantServed("/user/"+spelling+"/lab?x=1", backend)
		}
		for _, near := range []string{name + "2", "2" + name, escape(name, ""), escape(name, "@")} {
			if _, taken := served[near]; !taken {
				e.wantServed("/user/"+escape(near, ""), "hub")
			}
		}
	}
	e.wantServed("/user/anyone", "hub")
	e.wantServed("/admin", "hub")
}

func TestAwkwardNames(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		long := strings.Repeat("n", 199)
		e.checkNames([]string{
			"a_b", "a-b", "a.b", "A-b", long + "1", long + "2", "~ada", "GPU", "GPU ", "jörg b", "名前", `back\slash`,
			"a+b", "a b", "ada@example.org", "a+b@c", "a;b", "what?", "#1", "o'neil (gpu)!", "[a]=b&c,d:e$f*",
			"{exp}", "50% run", "a%20b", "a%2Bb",
			"x`) || PathPrefix(`", `x") || PathPrefix("`, `x") || !Path("`, "x *", `\`,
		})
	})
}

func TestRandomNames(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		rng := rand.New(rand.NewPCG(1, 2))
		pieces := append(strings.Split("ab\"`'\\ ()|&!*+@;,=:[]?#$^<>.é名", ""), "%", "{", "}", "%2B", "||", "Path(")
		seen := map[string]bool{}
		var names []string
		for len(names) < 40 {
			name := "n"
			for range 1 + rng.IntN(6) {
				name += pieces[rng.IntN(len(pieces))]
			}
			if !seen[name] {
				seen[name], names = true, append(names, name)
			}
		}
		e.checkNames(names)
	})
}

func TestWhichRouteWins(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		at := func(host, path, name string) { e.add(obj{"host": host, "path": path, "target": e.pod(name).url}) }
		long := "/" + strings.Repeat("x", 21)
		at("", "/", "root")
		at("", "/test", "test")
		at("", "/user/ada/gpu", "gpu")
		at("", "/user/a+b,c", "spelled")
		at("", "/user/a+b,c/d", "deeper")
		at("", long, "long")
		at("", strings.Repeat("/s", route.MaxSegments), "deepest")
		at("a", "/", "short-host")
		at("Bücher.Example.", "/", "idn")
		at("a.example", "/", "host")
		at("a.example", "/user", "host-user")
		e.pod("theirs")
		e.service("theirs")
		e.foreignRoute("their-host", "Host(`b.example`)", "theirs")
		e.foreignRoute("their-path", "Host(`a.example`) && PathPrefix(`/theirs`)", "theirs")
		e.eventually(func() error { return e.serves("a.example/theirs", "theirs") })

		for path, want := range map[string]string{
			"/test": "test", "/test/": "test", "/tests": "root", "/user/ada": "root",
			"/user/ada/gpu": "gpu", "/user/ada/gpu2": "root", "/user/a+b,c/d/e": "deeper", "/user/a+b,c/e": "spelled",
			long: "long", "a.example" + long: "host", "a" + strings.Repeat("/s", route.MaxSegments): "short-host",
			"A.example:8000/user/ada/gpu": "host-user", "xn--bcher-kva.example/": "idn", "c.example/test": "test",
			"b.example/test": "theirs", "a.example/theirs/x": "theirs",
		} {
			e.wantServed(path, want)
		}
		e.deletePath("/test").want(http.StatusNoContent)
		e.wantServed("/test", "root")
		equal(e, "the routes at /", e.paths("path=/"), "/ a/ a.example/ xn--bcher-kva.example/")
	})
}

func TestUpgradeDuringAnAdd(t *testing.T) {
	t.Parallel()
	e := newEnv(t, traefik2, setup{replicas: 1})
	e.line = traefik3
	e.traefiks = append(e.traefiks, e.startTraefiks(1)...)
	f, proxy := e.proxied(vars{"LIVEROUTE_TIMEOUT": "5s"})
	request := to("/a+b", e.pod("a").url)

	// The rule is chosen for the old replica alone, and the new one is ready before it is written.
	reached, release := proxy.hold(isWrite)
	answer := inBackground(func() response { return f.post(request) })
	<-reached
	e.publishReplicas(e.traefiks...)
	release()
	answer().refused(route.NotConfirmed, "runs Traefik 3.")
	equal(e, "events", len(e.sink.Events()), 0)

	e.add(request)
	for _, spelling := range spellings("a+b") {
		e.wantServed("/"+spelling, "a")
	}
}

func TestAnEmptyPathLeavesTheRootAlone(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	a, b := e.pod("a"), e.pod("b")
	e.add(obj{"target": a.url})
	for _, path := range []any{"", " ", nil} {
		r := obj{"path": path, "target": b.url}
		e.post(r).refused(route.Invalid, `write "/"`)
		e.send(events.TypeAdd, r).refused(route.Invalid, `write "/"`).event(events.TypeFailed)
		equal(t, "the schema refuses it", validateData(events.TypeAdd, encode(r)) != nil, true)
	}
	for _, r := range []obj{{}, {"host": "", "path": "/"}, {"host": "a.example", "path": ""}, {"protocol": "tcp", "port": 5432, "path": ""}} {
		r["target"] = b.url
		e.ok(validateData(events.TypeAdd, encode(r)))
	}
	e.wantServed("/", "a")
}
