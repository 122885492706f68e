package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

const (
	// memoryCap is what the shipped function has. Past it, this one crashes.
	memoryCap = 512 << 20
	mostMiB   = 300
)

// load is many requests at once.
type load struct {
	name string
	n    int
	// neverEnds is set for requests that are never whole, so that there is nothing to answer.
	neverEnds bool
	// send makes the i-th, and returns its status.
	send func(url string, i int) int
}

// limits puts each load on a new function under a memory cap: with a table that is all data, and again with ten times the routes.
func limits(ctx context.Context, cluster *stack.Cluster) {
	s := newSite(ctx, cluster)
	s.forHub, s.host, s.timeout = true, "hub.example", "4m"
	must(cluster.Kubectl(ctx, "", "create", "clusterrolebinding", s.ns, "--clusterrole=system:auth-delegator", "--serviceaccount="+s.ns+":liveroute"))
	var heavy []string
	for _, size := range []int{2000, 20_000} {
		s.data = fmt.Appendf(nil, `{"filler":%q}`, strings.Repeat("x", route.MaxData-20))
		heavy = append(heavy, s.fill(ctx, 2000)...)
		s.data = nil
		s.fill(ctx, size)
		s.up(ctx, programs.Traefik2) // whose time for a rebuild grows only in a line
		s.function.Kill()
		env := s.settings()
		env["GOMEMLIMIT"] = fmt.Sprint(memoryCap / 2) // as the function sets it in a container of that size
		env["LIVEROUTE_CONFIG"] = s.config("tenants: {default: {host: %s, serviceAccounts: [%s/ci]}}", s.host, s.ns)
		fmt.Printf("%d routes, 2000 of them with 32 KiB of data\n", size)
		for _, l := range append(tableLoads(ctx, heavy), s.inputLoads(ctx)...) {
			l.measure(ctx, env)
		}
		heavy = heavy[4+route.MaxBatch:]
		s.size -= 4 + route.MaxBatch
		s.traefik.Kill()
	}
}

func (l load) measure(ctx context.Context, env map[string]string) {
	f := must(stack.StartFunction(ctx, env))
	defer f.Kill()
	check(capMemory(f.Process, memoryCap))
	awaitIdle()
	statuses, slowest := l.run(f.URL, l.n)
	if statusOf(ctx, "", http.MethodGet, f.URL+"/health/liveness", "") != http.StatusOK {
		fmt.Printf("  %s: the function crashed: MISSED\n", l.name)
		return
	}
	peak := statusField(f.Process, "VmHWM:") / 1024
	prompt := slowest < time.Second || statuses[http.StatusOK]+statuses[http.StatusNoContent] == l.n || l.neverEnds
	fmt.Printf("  %s: %.0f MiB; answers %v, the slowest after %.2f s (under %d MiB, and refused within 1 s: %s)\n",
		l.name, peak, statuses, slowest.Seconds(), mostMiB, verdict(peak < mostMiB && prompt))
}

// run counts the answers by status, which is 0 for none.
func (l load) run(url string, atOnce int) (statuses map[int]int, slowest time.Duration) {
	var mu sync.Mutex
	statuses = map[int]int{}
	each(make([]struct{}, l.n), atOnce, func(i int, _ struct{}) {
		start := time.Now()
		status := l.send(url, i)
		mu.Lock()
		defer mu.Unlock()
		statuses[status], slowest = statuses[status]+1, max(slowest, time.Since(start))
	})
	return statuses, slowest
}

// statusOf makes a request as the owner of a token, and throws the answer's body away.
func statusOf(ctx context.Context, token, method, url, body string) int {
	req := must(http.NewRequestWithContext(ctx, method, url, strings.NewReader(body)))
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := client.Do(req)
	if err != nil {
		return 0
	}
	defer func() { _ = resp.Body.Close() }()
	if _, err := io.Copy(io.Discard, resp.Body); err != nil {
		return 0
	}
	return resp.StatusCode
}

func tableLoads(ctx context.Context, paths []string) []load {
	same := func(method, path string) func(string, int) int {
		return func(url string, _ int) int { return statusOf(ctx, token, method, url+path, "") }
	}
	byPath := func(method string) func(string, int) int {
		return func(url string, i int) int { return statusOf(ctx, token, method, url+"/v1/routes?path="+paths[i], "") }
	}
	var batch route.Batch
	for _, path := range paths[4 : 4+route.MaxBatch] {
		batch.Delete = append(batch.Delete, route.Ref{Path: path})
	}
	deleteMany := func(url string, _ int) int {
		answer := mustCall(ctx, http.MethodPost, url+"/v1/batch", string(must(route.Marshal(batch))))
		if deleted := strings.Count(answer, `"action":"delete"`); deleted != batch.Len() {
			check(fmt.Errorf("the batch deleted only %d routes", deleted))
		}
		return http.StatusOK
	}
	return []load{
		{"a sweep", 1, false, same(http.MethodPost, "/v1/sweep")}, // first, since it takes the claim
		{"4 reads by path", 4, false, byPath(http.MethodGet)},
		{"4 deletes", 4, false, byPath(http.MethodDelete)},
		{"4 whole listings", 4, false, same(http.MethodGet, "/v1/routes")},
		{"the Hub's listing", 1, false, same(http.MethodGet, "/api/routes")},
		{"a batch that deletes 1,000 routes with data", 1, false, deleteMany},
	}
}

func (s *site) inputLoads(ctx context.Context) []load {
	var keys strings.Builder
	for i := range 170_000 {
		fmt.Fprintf(&keys, `,"%d":0`, i)
	}
	post := func(path, body string) func(string, int) int {
		return func(url string, _ int) int { return statusOf(ctx, token, http.MethodPost, url+path, body) }
	}
	encode := base64.RawURLEncoding.EncodeToString
	forged := encode([]byte(`{"alg":"RS256"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":"system:serviceaccount:%s:ci"}`, s.ns)) + "."
	huge := forged + strings.Repeat("A", 900_000)
	return []load{
		{"30 Hub bodies of 170,000 keys", 30, false, post("/api/routes/x", `{"target":"a"`+keys.String()+"}")},
		{"100 bodies with 2 MiB of data", 100, false, post("/v1/routes", fmt.Sprintf(`{"target":"a","data":%q}`, strings.Repeat("x", route.MaxBody-100)))},
		{"100 dry runs with 2 MiB of white space", 100, false, post("/v1/routes?dryRun=true", strings.Repeat(" ", route.MaxBody-100)+s.route("padded"))},
		{"100 tokens of 900 kB", 100, false, func(url string, _ int) int { return rawStatus(ctx, url, "Authorization: Bearer "+huge+"\r\n\r\n") }},
		{"200 forged tokens", 200, false, func(url string, i int) int {
			return statusOf(ctx, fmt.Sprintf("%s%0344d", forged, i), http.MethodGet, url+"/v1/routes", "")
		}},
		{"600 unfinished headers of 1 MB", 600, false, func(url string, _ int) int { return rawStatus(ctx, url, "X: "+huge) }},
		{"600 unfinished headers of 6,000 lines", 600, true, unfinished(ctx, strings.ReplaceAll(strings.ReplaceAll(keys.String()[1:50_000], `"`, ""), ",", "\r\n"))},
	}
}

func unfinished(ctx context.Context, header string) func(string, int) int {
	return func(url string, _ int) int { return rawStatus(ctx, url, header) }
}

// rawStatus sends the rest of a request's header as it is, and waits a little for an answer.
func rawStatus(ctx context.Context, url, header string) (status int) {
	conn := must(new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(url, "http://")))
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(5 * time.Second))
	go func() {
		_, _ = io.Copy(conn, io.MultiReader(strings.NewReader("GET /v1/routes HTTP/1.1\r\nHost: a\r\n"), strings.NewReader(header)))
	}()
	_, _ = fmt.Fscanf(conn, "HTTP/1.1 %d", &status)
	return status
}
