package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/liveroute/liveroute/events"
)

// crashAt lets the function's writes through up to the nth, which it applies or
// not, and then fails every call as if the function had died.
func (p *apiProxy) crashAt(n int32, applied bool) (crashed *atomic.Bool) {
	var seen atomic.Int32
	crashed = new(atomic.Bool)
	p.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		count := int32(0)
		if isWrite(r) {
			count = seen.Add(1)
		}
		if count == n {
			if crashed.Store(true); applied {
				forward.ServeHTTP(httptest.NewRecorder(), r)
			}
		}
		if crashed.Load() || count > n {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			forward.ServeHTTP(w, r)
		}
	})
	return crashed
}

// crashAtEveryWrite runs call once for each of its writes, applied and not, with a
// crash at that write, and lastly without one. It returns the number of crashes.
func (e *env) crashAtEveryWrite(prepare func(), call func(doomed *function) response, check func(where string, first response)) (crashes int32) {
	doomed, proxy := e.proxied(nil)
	for ; !e.Failed(); crashes++ {
		n, applied := crashes/2+1, crashes%2 == 1
		prepare()
		crashed := proxy.crashAt(n, applied)
		first := call(doomed)
		if !crashed.Load() { // there is no nth write
			first.want(http.StatusOK, http.StatusCreated, http.StatusNoContent)
			equal(e, "it crashed before", crashes > 0, true)
			break
		}
		check(fmt.Sprintf("write %d, applied %t", n, applied), first)
	}
	return crashes
}

// strays returns an error if an object is there that no settled route uses, or if one that a route uses is not.
func (e *env) strays() error {
	used, have := map[string]bool{}, map[string]bool{}
	for _, object := range e.objects() {
		record, isRecord := object.GetAnnotations()["liveroute.dev/record"]
		var state struct{ Active, Staged any }
		if _ = json.Unmarshal([]byte(record), &state); !isRecord {
			have[cmp.Or(object.GetLabels()["kubernetes.io/service-name"], object.GetName())] = true // a slice is used through its Service
		} else if (state.Active == nil && !strings.Contains(record, `"keep":true`)) || state.Staged != nil || strings.Contains(object.GetName(), "sentinel") {
			return fmt.Errorf("%s is unfinished: %s", object.GetName(), record)
		}
		if isRecord && object.GetKind() == "TLSRoute" { // each destination has a TLSRoute that nothing refers to
			for _, suffix := range childSuffix.FindAllStringSubmatch(record, -1) {
				used[object.GetName()+"-"+suffix[1]] = true
			}
		}
		for _, name := range childName.FindAllString(string(encode(object.Object["spec"])), -1) {
			used[name] = true
		}
	}
	return is("the children", fmt.Sprint(slices.Sorted(maps.Keys(have))), fmt.Sprint(slices.Sorted(maps.Keys(used))))
}

var childName, childSuffix = regexp.MustCompile(`lr-[0-9a-z]{24}-[0-9a-z-]+`), regexp.MustCompile(`"suffix":"(\w+)"`)

func TestCrashAtEveryWrite(t *testing.T) {
	const host = "a.example"
	remove := func(f *function) response { return f.call(http.MethodDelete, "/v1/routes?path=/x&host="+host, nil) }
	add := func(f *function, target string) response {
		return f.post(obj{"host": host, "path": "/x", "target": target, "stripPrefix": true})
	}
	for name, op := range map[string]struct {
		before, after string // the backend that serves the route
		call          func(f *function, target string) response
	}{
		"add":    {"", "b", add},
		"change": {"a", "b", add},
		"delete": {"a", "", func(f *function, _ string) response { return remove(f) }},
		"delete by event": {"a", "", func(f *function, _ string) response {
			return f.send(events.TypeDelete, obj{"host": host, "path": "/x"})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
			e.setup.vars = vars{"LIVEROUTE_CONFIG": e.file("{}")} // so that claims are written too
			e.function = e.startFunction(nil)
			a, b := e.pod("a"), e.pod("b")
			prepare := func() {
				if remove(e.function).want(http.StatusNoContent); op.before != "" {
					e.add(at(host, "/x", a.url))
				}
			}
			var retry bool
			check := func(where string, first response) {
				where += fmt.Sprint(", retried ", retry)
				if acknowledged := first.status/100 == 2; acknowledged {
					e.wantServed(host+"/x", op.after)
				} else if first.want(http.StatusServiceUnavailable); name == "change" && e.fetch(host+"/x").Status != http.StatusOK {
					t.Errorf("%s: the route is down", where)
				}
				if retry {
					op.call(e.function, b.url).want(http.StatusOK, http.StatusCreated, http.StatusNoContent)
					e.wantServed(host+"/x", op.after)
				} else {
					equal(t, where+": warnings", fmt.Sprint(e.sweep().Warnings), "[]")
					listed := ""
					for _, r := range e.list() {
						listed = map[string]string{a.url: "a", b.url: "b"}[r.Target]
					}
					e.eventually(func() error { return e.serves(host+"/x", listed) })
					equal(t, where+": the route is as before or as asked", listed == op.after || (listed == op.before && first.status/100 != 2), true)
				}
				if err := e.strays(); err != nil {
					t.Errorf("%s: %v", where, err)
				}
				e.expireTickets()
				e.sweep()
				equal(t, where+": claims", len(e.claims()), len(e.list()))
			}
			for _, retry = range []bool{false, true} {
				if crashes := e.crashAtEveryWrite(prepare, func(f *function) response { return op.call(f, b.url) }, check); crashes < 2*4 {
					t.Errorf("only %d crashes were tried", crashes)
				}
			}
		})
	}
}

// The other ways to write, each of which must converge when it is asked for again.
func TestCrashAtEveryWriteOfTheOtherDoors(t *testing.T) {
	const host, claim = "a.example", "/v1/claims/a.example"
	sweep := func(_ *env, f *function) response { return f.call(http.MethodPost, "/v1/sweep", nil) }
	for name, op := range map[string]struct {
		prepare func(e *env, pod backend)
		call    func(e *env, f *function) response
		served  bool
		claims  int
	}{
		"the sweep repairs": {func(e *env, pod backend) {
			id := e.add(at(host, "/x", pod.url)).ID
			e.patch(services, e.child(services, id), obj{"spec": obj{"selector": obj{"app": "nobody"}}})
		}, sweep, true, 1},
		"the sweep removes": {func(e *env, pod backend) {
			e.add(at(host, "/x", pod.url))
			e.finishPod(pod.name)
		}, sweep, false, 0},
		"the Hub deletes": {
			func(e *env, pod backend) { e.chpAdd("/x", pod.url).want(http.StatusCreated) },
			func(_ *env, f *function) response { return f.chp(http.MethodDelete, "/x", nil) }, false, 0,
		},
		"a host is reserved": {
			func(e *env, _ backend) { e.call(http.MethodDelete, claim, nil).want(http.StatusNoContent) },
			func(_ *env, f *function) response { return f.call(http.MethodPut, claim, nil) }, false, 1,
		},
		"a host is freed": {
			func(e *env, _ backend) { e.call(http.MethodPut, claim, nil).want(http.StatusOK) },
			func(_ *env, f *function) response { return f.call(http.MethodDelete, claim, nil) }, false, 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
			e.setup.vars = vars{"LIVEROUTE_CONFIG": e.file("{}"), "LIVEROUTE_HOST": host}
			e.function = e.startFunction(nil)
			var pod backend
			prepare := func() {
				pod = e.pod(uniqueName("pod"))
				op.prepare(e, pod)
			}
			e.crashAtEveryWrite(prepare, func(f *function) response { return op.call(e, f) }, func(where string, _ response) {
				op.call(e, e.function).want(http.StatusOK, http.StatusNoContent, http.StatusNotFound)
				e.wantServed(host+"/x", map[bool]string{true: pod.name}[op.served])
				equal(t, where+": strays", e.strays(), nil)
				equal(t, where+": claims", len(e.claims()), op.claims)
			})
		})
	}
}

func TestCrashAtEveryWriteForAService(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: annotateRoles})
	var name string
	count := 0
	prepare := func() {
		name, count = e.pod(uniqueName("app")).name, count+1
		e.driverService(name, `{liveroute.dev/ports: upload}`)
	}
	call := func(f *function) response { return f.apiServerEvent("ref", "add", e.object(services, name).Object) }
	e.crashAtEveryWrite(prepare, call, func(where string, _ response) {
		equal(t, where+": warnings", fmt.Sprint(e.sweep().Warnings), "[]")
		e.wantServed(e.object(services, name).GetAnnotations()["liveroute.dev/url-upload"], name)
		equal(t, where+": objects, a record and two Middlewares a route", len(e.objects()), 3*count)
		e.wantFacts(events.TypeReady, count)
	})
}
