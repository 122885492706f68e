package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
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

// strays says what is in the namespace beyond what the listed routes and the markers need.
func (e *env) strays() error {
	want := map[string]int{}
	for _, r := range e.list() {
		if want[r.ID] = 1; strings.Contains(r.Target, ".") {
			want[r.ID] += 3
		}
		if r.StripPrefix {
			want[r.ID] += 2
		}
	}
	have := map[string]int{}
	for _, object := range e.objects() {
		if !strings.Contains(object.GetAnnotations()["liveroute.dev/record"], `"keep":true`) {
			have[object.GetLabels()["liveroute.dev/id"]]++
		}
	}
	return is("objects by route", fmt.Sprint(have), fmt.Sprint(want))
}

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
			doomed, proxy := e.proxied(vars{"LIVEROUTE_TIMEOUT": "5s"})
			a, b := e.pod("a"), e.pod("b")
			points := 0
			for i := int32(0); !t.Failed(); i++ {
				n, applied, retry := i/4+1, i&1 == 1, i&2 == 2
				if remove(e.function).want(http.StatusNoContent); op.before != "" {
					e.add(at(host, "/x", a.url))
				}
				crashed := proxy.crashAt(n, applied)
				first := op.call(doomed, b.url)
				if !crashed.Load() {
					break
				}
				points++
				where := fmt.Sprintf("write %d, applied %t, retried %t", n, applied, retry)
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
			if points < 4*4 {
				t.Errorf("only %d crashes were tried", points)
			}
		})
	}
}
