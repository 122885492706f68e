package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/client"
)

// What these cost in memory and time is for the benchmark. Here they are counted in calls and objects.

func TestLargeBodiesTakeTurnsAndAreNotLost(t *testing.T) {
	e := onTraefik3(t, setup{race: true, replicas: 1})
	a := e.pod("a")
	var keys strings.Builder
	for i := range 150_000 {
		fmt.Fprintf(&keys, `,"%d":0`, i)
	}
	padded := func(i int) string {
		return fmt.Sprintf(`{"path": "/%d", %s "target": %q}`, i, strings.Repeat(" ", route.MaxBody-100), a.url)
	}
	equal(t, "answers", fmt.Sprint(atOnce(12, func(i int) response {
		if i%2 == 0 {
			return e.post(padded(i))
		}
		return e.chp(http.MethodPost, "/x", `{"target": "a"`+keys.String()+"}")
	})), "map[201:6 413:6]")
	e.call(http.MethodPost, "/", `{"specversion": "1.0"`+keys.String()+"}", "Content-Type", "application/cloudevents+json").refused(route.TooLarge)
	req := must(http.NewRequestWithContext(t.Context(), http.MethodGet, e.url+"/v1/routes", nil))(t)
	req.Header.Set("Authorization", "Bearer "+strings.Repeat("x", 100<<10))
	resp, err := transport.RoundTrip(req)
	e.ok(err)
	_ = resp.Body.Close()
	equal(t, "for a huge token", resp.StatusCode, http.StatusRequestHeaderFieldsTooLarge)
}

func TestStrangersGetOnlyARationOfReviews(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	e.allowTokenReview()
	f, proxy := e.proxied(vars{"LIVEROUTE_SERVICE_ACCOUNTS": e.ns + "/ci"})
	good, otherAudience, stranger := e.accountToken("ci", "liveroute"), e.accountToken("ci"), e.accountToken("stranger", "liveroute")
	status := func(token string) int { return f.as(token).call(http.MethodGet, "/v1/routes/x", nil).status }
	start := time.Now()
	for i := range 100 {
		forged := fmt.Sprintf("%s%08dAAAAAA", good[:len(good)-14], i)
		for _, token := range []string{"a.b.c", forged, otherAudience, strings.Repeat("e", 20<<10) + good} {
			equal(t, "status", status(token), http.StatusUnauthorized)
		}
		equal(t, "a stranger is refused", slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden}, status(stranger)), true)
	}
	// The ration is ten, and one a second. The keys and a refused token are read again every few seconds.
	if calls, allowed := len(proxy.take()), 13+int(1.5*time.Since(start).Seconds()); calls > allowed {
		t.Errorf("500 requests made %d calls, want at most %d", calls, allowed)
	}
	for range 20 {
		equal(t, "a real caller's status", status(good), http.StatusNotFound)
	}
}

// countRecords counts the records that the API server sends through a proxy.
func countRecords(proxy *apiProxy) *atomic.Int32 {
	var count atomic.Int32
	proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		answer := httptest.NewRecorder()
		forward.ServeHTTP(answer, r)
		count.Add(int32(strings.Count(answer.Body.String(), `"liveroute.dev/record"`)))
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.WriteHeader(answer.Code)
		_, _ = io.Copy(w, answer.Body)
	})
	return &count
}

func TestOneRouteIsReadAloneAndAllInPages(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	a, _ := e.twoTeams("host: a.example", "")
	pod := a.pod("a")
	all := []any{at("other.example", "/elsewhere", pod.url), obj{"host": "db.example", "protocol": "passthrough", "target": pod.server.Address}, obj{"port": 5432, "protocol": "tcp", "target": pod.server.Address}}
	for i := range 20 {
		all = append(all, to(fmt.Sprint("/", i), pod.url))
	}
	got, _ := a.batch("", obj{"add": all})
	equal(t, "routes created", strings.Count(got, "create"), len(all))
	f, proxy := e.proxied(nil)
	f = f.as(a.token)
	read := countRecords(proxy)
	for query, want := range map[string]string{
		"path=/3": "a.example/3", "host=A.example&path=/3/": "a.example/3", "path=/elsewhere": "other.example/elsewhere", "host=db.example": "db.example",
		"id=" + a.list("path=/4")[0].ID: "a.example/4", "port=5432": "",
	} {
		read.Store(0)
		equal(t, query, f.paths(query), want)
		equal(t, "records read for "+query, read.Load(), 1)
	}
	for _, command := range []string{"get http://a.example/5", "get a.example/5", "delete a.example/5", "delete /6", "get db.example", "get :5432"} {
		read.Store(0)
		if f.says(0, command); read.Load() > 6 {
			t.Errorf("%s read %d records", command, read.Load())
		}
	}

	var paged []string
	for next, pages := "", 0; pages == 0 || next != ""; pages++ {
		var page route.Listing
		read.Store(0)
		f.call(http.MethodGet, "/v1/routes?limit=4"+next, nil).want(http.StatusOK).decode(&page)
		if len(page.Routes) > 4 || int(read.Load()) != len(page.Routes) || pages > 10 {
			t.Fatalf("page %d has %d routes, for which %d were read", pages, len(page.Routes), read.Load())
		}
		for _, r := range page.Routes {
			paged = append(paged, r.ID)
		}
		if next = ""; page.Continue != "" {
			next = "&continue=" + page.Continue
		}
	}
	var whole []string
	for _, r := range a.list() {
		whole = append(whole, r.ID)
	}
	equal(t, "the pages together", sorted(paged...), sorted(whole...))
	api := must(client.New(f.url, a.token))(t)
	first := must(api.Page(t.Context(), route.Ref{}, len(whole)-1, ""))(t)
	last := must(api.Page(t.Context(), route.Ref{}, len(whole)-1, first.Continue))(t)
	equal(t, "the Go client's pages", fmt.Sprint(len(first.Routes), len(last.Routes), last.Continue == ""), fmt.Sprint(len(whole)-1, 1, true))
	var expired atomic.Bool
	proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) { // as the API server answers once etcd has compacted
		if from := r.URL.Query().Get("continue"); from != "" && !expired.Swap(true) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusGone)
			_, _ = w.Write(encode(obj{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "code": http.StatusGone, "metadata": obj{"continue": from}}))
		} else {
			forward.ServeHTTP(w, r)
		}
	})
	first = must(api.Page(t.Context(), route.Ref{}, 4, ""))(t)
	last = must(api.Page(t.Context(), route.Ref{}, len(whole), first.Continue))(t)
	equal(t, "after the first page has expired", fmt.Sprint(expired.Load(), len(last.Routes)), fmt.Sprint(true, len(whole)-4))
	for _, query := range []string{"limit=0", "continue=x", "continue=MCB4"} {
		f.call(http.MethodGet, "/v1/routes?"+query, nil).refused(route.Invalid)
	}
}

// A table with more data than a listing or a sweep holds at a time.
func TestMuchDataIsListedAndRepairedWhole(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, vars: vars{"LIVEROUTE_TIMEOUT": "2m"}})
	tight := vars{"GOMEMLIMIT": "8MiB"} // of which a quarter is for data
	e.pod("a")
	e.service("a")
	const size = 80
	filler := strings.Repeat("x", route.MaxData-100)
	e.add(to("/000", "http://a")) // which waits for its endpoints
	var all []obj
	for i := range size {
		key := fmt.Sprintf("/%03d", i)
		all = append(all, obj{"key": key, "entry": obj{"target": "http://a", "n": key, "filler": filler}})
	}
	for some := range slices.Chunk(all, 50) {
		e.batch("", obj{"addForHub": some})
	}
	e.function = e.startFunction(tight)
	listed := func() []route.Result {
		routes := e.list()
		for i, r := range routes {
			if want := fmt.Sprintf(`{"filler":%q,"n":"/%03d"}`, filler, i); string(r.Data) != want {
				t.Fatalf("route %d, %s, has the data %.30s", i, r.Path, r.Data)
			}
		}
		equal(t, "routes", len(routes), size)
		return routes
	}
	equal(t, "fillers in the Hub's listing", strings.Count(string(e.chp(http.MethodGet, "", nil).want(http.StatusOK).body), filler), size)

	// The API server lists by name, so the last is past the allowance.
	last := slices.MaxFunc(listed(), func(a, b route.Result) int { return strings.Compare(a.ID, b.ID) })
	e.patch(ingressRoutes, "lr-"+last.ID, obj{"spec": obj{"entryPoints": []string{"websecure"}}})
	equal(t, "repairs", sorted(e.sweep().Repaired...), sorted(last.ID))
	e.wantServed(last.Path, "a")
	listed()

	broken, proxy := e.proxied(tight)
	proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if strings.HasSuffix(r.URL.Path, last.ID) {
			w.WriteHeader(http.StatusInternalServerError)
		} else {
			forward.ServeHTTP(w, r)
		}
	})
	broken.says(3, "list --retries 0", "liveroute: ") // and no part of the table
}

func TestAWaitSparesTheAPIServer(t *testing.T) {
	for _, confirm := range []string{"auto", "traffic"} {
		t.Run(confirm, func(t *testing.T) {
			e := onTraefik3(t, setup{traefik: []string{"--providers.kubernetescrd.allowemptyservices=true"}})
			f, proxy := e.proxied(vars{"LIVEROUTE_TIMEOUT": "10s", "LIVEROUTE_CONFIRM": confirm})
			f.add(to("/first", e.pod("a").url)) // for which an instance learns of the entry points
			proxy.take()
			f.post(obj{"path": "/a", "destinations": []obj{{"selector": obj{"app": "nobody"}, "port": backendPort}}}).refused(route.NotConfirmed, "no ready endpoints")
			// Writing and the first look take about twenty.
			if calls := len(proxy.take()); calls > 20+2*10 {
				t.Errorf("a wait of 10 s made %d calls", calls)
			}
		})
	}
}

func TestAHubsDeletesSucceedThoughTheirChildrenMustWait(t *testing.T) {
	e := onTraefik3(t, setup{race: true, replicas: 1})
	e.chpAdd("/user/ada", e.pod("a").url).want(http.StatusCreated)
	f, proxy := e.proxied(nil)
	proxy.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.Method == http.MethodDelete {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		} else {
			forward.ServeHTTP(w, r)
		}
	})
	f.chp(http.MethodDelete, "/user/ada", nil).want(http.StatusNoContent)
	e.wantServed("/user/ada", "")
	e.sweep()
	e.awaitKinds("")
	equal(t, "the last event", e.sink.Events()[len(e.sink.Events())-1].Type(), events.TypeDeleted)
}
