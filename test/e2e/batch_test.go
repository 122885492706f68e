package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
)

// batch returns what came of each entry: its action, or the reason of its problem.
func (f *function) batch(query string, body obj) (summary string, answer route.BatchAnswer) {
	f.t.Helper()
	f.call(http.MethodPost, "/v1/batch"+query, body).want(http.StatusOK).decode(&answer)
	var lists []string
	for _, list := range [][]route.Answer{answer.Add, answer.Delete, answer.AddForHub} {
		var words []string
		for _, a := range list {
			if a.Problem != nil {
				a.Action = string(a.Problem.Reason)
			}
			words = append(words, a.Action)
		}
		lists = append(lists, strings.Join(words, " "))
	}
	return strings.Join(lists, "; "), answer
}

func TestABatchIsLikeItsEntriesOneByOne(t *testing.T) {
	for _, confirm := range []string{"auto", "traffic"} {
		t.Run(confirm, func(t *testing.T) {
			e := onTraefik3(t, setup{race: true, vars: vars{"LIVEROUTE_CONFIRM": confirm}})
			a, b := e.pod("a"), e.pod("b")
			for _, path := range []string{"/same", "/moved", "/gone"} {
				e.add(to(path, a.url))
			}
			e.chp(http.MethodPost, "/", obj{"target": a.url, "hub": true, "jupyterhub": true}).want(http.StatusCreated)
			body := obj{
				"add":       []any{to("/new", b.url), to("/same", a.url), to("/moved", b.url), to("/x", "db.other.svc"), obj{"taget": 1}, to("/new/", a.url)},
				"delete":    []any{obj{"path": "/gone"}, obj{"path": "/absent"}, obj{"path": "/moved"}, nil},
				"addForHub": []any{obj{"key": "/user/ada", "entry": obj{"target": b.url, "user": "ada", "jupyterhub": true}}, obj{"key": "x"}},
			}
			const want = "create none replace Forbidden Invalid Invalid; delete none Invalid Invalid; create Invalid"
			versions, heard := e.versions(), len(e.sink.Events())
			got, _ := e.batch("?dryRun=true", body)
			equal(t, "the dry run", got, want)
			equal(t, "versions", e.versions(), versions)

			got, answer := e.batch("", body)
			equal(t, "the answers", got, want)
			for path, backend := range map[string]string{"/new": "b", "/same": "a", "/moved": "b", "/user/ada": "b", "/gone": "a"} { // the last by the root
				e.wantServed(path, backend)
			}
			equal(t, "routes", e.paths(), "/ /moved /new /same /user/ada")
			equal(t, "the Hub's", e.chpKeys(), "/|/user/ada")
			ids := map[string]string{}
			for _, event := range e.sink.Events()[heard:] {
				ids[event.Type()+" "+resultOf(t, event).Path] = event.ID()
			}
			equal(t, "events", len(e.sink.Events())-heard, 6)
			equal(t, "a delete's", ids[events.TypeDeleted+" /gone"] != "", true)
			single := e.add(to("/new", b.url))
			equal(t, "the result", string(encode(answer.Add[0].Result)), string(encode(single)))
			equal(t, "the event's id", e.sink.Events()[heard+6].ID(), ids[events.TypeReady+" /new"])
		})
	}
}

func TestAnEntryThatIsStuckFailsAlone(t *testing.T) {
	e := onTraefik3(t, setup{})
	a, b := e.pod("a"), e.pod("b")
	e.add(to("/kept", a.url))
	e.add(to("/moved", a.url))
	nobody := func(path string) obj {
		return obj{"path": path, "destinations": []obj{{"selector": obj{"app": "nobody"}, "port": backendPort}}}
	}
	got, _ := e.startFunction(vars{"LIVEROUTE_TIMEOUT": "12s"}).batch("", obj{"add": []any{nobody("/kept"), nobody("/empty"), to("/moved", b.url), to("/new", b.url)}})
	equal(t, "the answers", got, "NotConfirmed NotConfirmed replace create; ; ")
	e.wantServed("/kept", "a")
	e.wantServed("/moved", "b")
	e.wantServed("/new", "b")
	equal(t, "events", len(e.sink.Events()), 4)

	e.freeze(e.traefiks[1])
	got, _ = e.impatient().batch("", obj{"add": []any{to("/late", b.url)}, "delete": []any{obj{"path": "/new"}}})
	equal(t, "with a frozen replica", got, "NotConfirmed; NotConfirmed; ")
	equal(t, "events", len(e.sink.Events()), 4)
	e.call(http.MethodPost, "/v1/batch", obj{"add": make([]obj, route.MaxBatch+1)}).refused(route.TooLarge, fmt.Sprint(route.MaxBatch))
}

func TestABatchsDeletesShareTheirQuestions(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		valve, a := e.addLaggingReplica(), e.pod("a")
		const size = 20
		var adds, deletes []obj
		for i := range size {
			adds, deletes = append(adds, to(fmt.Sprint("/", i), a.url)), append(deletes, obj{"path": fmt.Sprint("/", i)})
		}
		e.batch("", obj{"add": append(adds, to("/kept", a.url))})
		var searches atomic.Int32
		lagging := reverseProxy("http://" + e.traefiks[1].API)
		counted := e.serve("127.0.0.1:0", func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Get("search") != "" {
				searches.Add(1)
			}
			lagging.ServeHTTP(w, r)
		})
		listed := vars{"LIVEROUTE_TRAEFIK_API": e.traefiks[0].API + "," + counted.URL()}

		open := valve.shut(slices.Concat(watched...)...)
		_, answer := e.impatient(listed, vars{"LIVEROUTE_TIMEOUT": "8s"}).batch("", obj{"delete": deletes})
		equal(e, "whether the lagging replica was named", strings.Contains(string(encode(answer)), "still has the router"), true)
		equal(e, "whether any delete passed", slices.ContainsFunc(answer.Delete, func(a route.Answer) bool { return a.Problem == nil }), false)
		open()
		_, answer = e.startFunction(listed).batch("", obj{"delete": deletes})
		for i, a := range answer.Delete {
			equal(e, "a delete's problem", a.Problem, nil)
			e.wantServed(fmt.Sprint("/", i), "")
		}
		e.wantServed("/kept", "a")
		equal(e, "searches of the table", searches.Load(), 0)
	})
}

// Each short entry names a route of the largest size, so the function takes the batch in parts.
func TestABatchOfLargeRoutesIsAnsweredWhole(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, vars: vars{"LIVEROUTE_TIMEOUT": "2m"}})
	e.pod("a")
	e.service("a")
	const size = 150
	filler := strings.Repeat("x", route.MaxData-100)
	var adds, deletes []obj
	for i := range size {
		path := fmt.Sprint("/", i)
		adds, deletes = append(adds, obj{"path": path, "target": "http://a", "data": obj{"filler": filler}}), append(deletes, obj{"path": path})
	}
	for some := range slices.Chunk(adds, 50) {
		e.batch("", obj{"add": some})
	}
	var smaller []obj
	for _, ref := range deletes {
		smaller = append(smaller, to(ref["path"].(string), "http://a"))
	}
	got, _ := e.batch("?dryRun=true", obj{"add": smaller})
	equal(t, "the dry run's replacements", strings.Count(got, "replace"), size)
	got, answer := e.batch("", obj{"delete": deletes, "add": []obj{to("/last", "http://a")}})
	equal(t, "the answers", got, "create; "+strings.Repeat("delete ", size-1)+"delete; ")
	for i, a := range answer.Delete {
		equal(t, "a result", fmt.Sprint(a.Result.Path, " ", len(a.Result.Data) > len(filler)), fmt.Sprint("/", i, " true"))
	}
	equal(t, "routes", e.paths(), "/last")
	equal(t, "events", len(e.sink.Events()), 2*size+1)
}
