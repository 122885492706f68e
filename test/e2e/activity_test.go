package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/stack"
)

// metered is for a test of activity. Without an entry point of their own, the metrics are on the API's.
func metered(s setup) setup {
	s.traefik = append(s.traefik, "--metrics.prometheus=true")
	s.vars = vars{"LIVEROUTE_TRAEFIK_METRICS_PORT": "8080"}.and(s.vars)
	return s
}

func (v vars) and(more vars) vars {
	all := vars{}
	maps.Copy(all, v)
	maps.Copy(all, more)
	return all
}

// activity returns the last_activity of each route in the Hub's listing that has one.
func (f *function) activity() map[string]time.Time {
	f.t.Helper()
	var listing map[string]struct {
		Last time.Time `json:"last_activity"`
	}
	f.chp(http.MethodGet, "", nil).want(http.StatusOK).decode(&listing)
	times := map[string]time.Time{}
	for key, entry := range listing {
		if !entry.Last.IsZero() {
			times[key] = entry.Last
		}
	}
	return times
}

// use sends one request through a replica, and waits until that has counted it.
func (e *env) use(replica *stack.Traefik, path string) {
	e.Helper()
	before := e.metric(replica, "traefik_entrypoint_requests_total", `entrypoint="web"`)
	must(stack.Fetch(e.Context(), "http://"+replica.Web+path, ""))(e)
	e.eventually(func() error {
		return is("the request is counted", e.metric(replica, "traefik_entrypoint_requests_total", `entrypoint="web"`) != before, true)
	})
}

// metric returns a replica's lines of a series that have some text.
func (e *env) metric(replica *stack.Traefik, name, text string) string {
	lines := strings.Split(must(stack.Fetch(e.Context(), "http://"+replica.API+"/metrics", ""))(e).Body, "\n")
	return fmt.Sprint(slices.DeleteFunc(lines, func(line string) bool { return !strings.HasPrefix(line, name) || !strings.Contains(line, text) }))
}

func (f *function) chpAddHub(target string) response {
	return f.chp(http.MethodPost, "/", obj{"target": target, "hub": true, "jupyterhub": true})
}

func TestActivity(t *testing.T) {
	onBothLines(t, metered(setup{race: true}), func(e *env) {
		const busy = "/user/busy"
		a, dead, strict := e.pod("a"), e.pod("dead"), e.pod("strict")
		_, _ = dead.server.Close(), strict.server.Close()
		e.serve(strict.server.Address, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
		e.chpAddHub(e.pod("hub").url).want(http.StatusCreated)
		for key, b := range map[string]backend{busy: a, "/user/idle": a, "/user/dead": dead, "/user/logged-out": strict} {
			e.chpAdd(key, b.url).want(http.StatusCreated)
		}
		e.service("a")
		probed := e.add(obj{"path": "/probed", "target": a.url, "probe": obj{}})
		split := e.add(obj{"path": "/split", "destinations": []obj{{"target": "http://a"}, {"target": "svc/a:80"}}, "probe": obj{}})
		all := e.chpKeys()

		// Neither our own questions nor failures are evidence.
		e.use(e.traefiks[0], "/user/dead")
		e.use(e.traefiks[0], "/user/logged-out")
		e.get(probed.ID).want(http.StatusOK)
		for _, r := range e.list() {
			equal(e, "the activity of "+r.Path, r.Status.LastActivity, time.Time{})
		}

		versions, reloads, start := e.versions(), e.metric(e.traefiks[0], "traefik_config_reloads_total", ""), time.Now()
		var last time.Time
		moves := func(why string, f *function, want bool) {
			e.Helper()
			times := f.activity()
			if equal(e, "routes with activity "+why, len(times), 1); times[busy].Before(last) || times[busy].After(last) != want {
				e.Errorf("%s, the activity went from %v to %v", why, last, times[busy])
			}
			last = times[busy]
		}
		e.use(e.traefiks[1], busy)
		moves("after a request", e.function, true)
		moves("without one", e.function, false)
		second := e.startFunction(nil)
		moves("on a new instance", second, false)
		equal(e, "inactive routes", e.chpKeys("?inactive_since="+start.Format(time.RFC3339Nano)), strings.Replace(all, busy+"|", "", 1))
		equal(e, "routes that were inactive before they were added", e.chpKeys("?inactive_since=2001-01-01"), "")
		contains(e, string(e.chp(http.MethodGet, busy, nil).body), `"last_activity":"`+last.Format("2006-01-02T15:04:05.000Z"))

		// Of instances that race, none reports a time that another then takes back.
		e.use(e.traefiks[0], busy)
		answers := make([]time.Time, 6)
		inFlight(len(answers), len(answers), func(i int) { answers[i] = []*function{e.function, second}[i%2].activity()[busy] })
		moves("after a race", second, true)
		equal(e, "the latest answer in the race", slices.MaxFunc(answers, time.Time.Compare), last)

		for _, r := range []route.Result{probed, split} {
			e.use(e.traefiks[0], r.Path)
			e.eventually(func() error {
				return is("no activity of "+r.Path, e.get(r.ID).result().Status.LastActivity.IsZero(), false)
			})
		}
		equal(e, "versions", e.versions(), versions)
		equal(e, "reloads", e.metric(e.traefiks[0], "traefik_config_reloads_total", ""), reloads)

		// A new replica counts from nothing, and so does a new target.
		e.traefiks[1].Kill()
		e.traefiks[1] = e.startTraefiks(1, e.setup.traefik...)[0]
		e.publishReplicas(e.traefiks...)
		moves("after a replica's restart", e.function, false)
		e.use(e.traefiks[1], busy)
		moves("after a request to the new replica", e.function, true)
		e.chpAdd(busy, e.pod("b").url).want(http.StatusCreated)
		for range 2 {
			moves("after a change", e.function, false)
		}

		// What one replica shows still counts while another hangs, but nothing is called inactive.
		thaw := e.freeze(e.traefiks[1])
		e.use(e.traefiks[0], busy)
		moves("while a replica hangs", e.function, true)
		thaw()
		blind := e.startFunction(vars{"LIVEROUTE_TRAEFIK_METRICS_PORT": "8443"})
		equal(e, "keys without metrics", blind.chpKeys(), all)
		equal(e, "inactive routes without metrics", blind.chpKeys("?inactive_since=2100-01-01"), "")
		contains(e, blind.diagnosis(), "warning activity", "LIVEROUTE_TRAEFIK_METRICS_PORT", "not Traefik's metrics")
		e.sweep()
		moves("after a sweep", e.function, false)

		notes := func() string {
			return fmt.Sprint(must(e.cluster.Client.CoordinationV1().Leases(e.ns).List(e.Context(), metav1.ListOptions{LabelSelector: "liveroute.dev/notes=activity"}))(e).Items)
		}
		contains(e, notes(), probed.ID)
		e.deleteID(probed.ID).want(http.StatusNoContent)
		e.sweep()
		equal(e, "a deleted route is remembered", strings.Contains(notes(), probed.ID), false)
	})
}

// A time that cannot be stored would be new at each listing, and no server would ever be culled.
func TestActivityThatCannotBeKept(t *testing.T) {
	e := onTraefik3(t, metered(setup{replicas: 1}))
	e.chpAdd("/user/ada", e.pod("a").url).want(http.StatusCreated)
	e.use(e.traefiks[0], "/user/ada")
	f, proxy := e.proxied(nil)
	proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if isWrite(r) {
			w.WriteHeader(http.StatusForbidden)
		} else {
			forward.ServeHTTP(w, r)
		}
	})
	equal(t, "keys", f.chpKeys(), "/user/ada")
	equal(t, "routes with activity", len(f.activity()), 0)
	e.remove(roleBindings, "liveroute-notes-"+e.ns)
	e.awaitRight(e.ns, "list", "leases.coordination.k8s.io", false)
	equal(t, "keys without the right", e.chpKeys(), "/user/ada")
	contains(t, e.diagnosis(), "error rights", "liveroute-notes")
}
