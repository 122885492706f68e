package gateway

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// smallGateway serves a record's rules. Like nginx, it decodes a path before it matches it, and puts no header on a redirect.
type smallGateway struct {
	rules []rule
	// answer stands for a rule's backend, or for the Gateway's own error.
	answer   http.HandlerFunc
	unmarked bool
}

func (g smallGateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for _, kind := range []gatewayv1.PathMatchType{gatewayv1.PathMatchExact, gatewayv1.PathMatchRegularExpression, gatewayv1.PathMatchPathPrefix} {
		for _, rule := range g.rules {
			if !slices.ContainsFunc(rule.Matches, func(m gatewayv1.HTTPRouteMatch) bool {
				return *m.Path.Type == kind && takes(m, matches(kind, r.URL.Path)[0])
			}) {
				continue
			}
			if to := rule.Filters[0].RequestRedirect; to != nil {
				path := cmp.Or(value(value(to.Path).ReplaceFullPath), r.URL.Path)
				http.Redirect(w, r, "http://"+cmp.Or(string(value(to.Hostname)), r.Host)+":8000"+path, *to.StatusCode)
				return
			}
			if set := rule.Filters[0].ResponseHeaderModifier.Set[0]; !g.unmarked {
				w.Header().Set(string(set.Name), set.Value)
			}
			g.answer(w, r)
			return
		}
	}
	http.NotFound(w, r)
}

func (g smallGateway) ask(t *testing.T, rec *record.Record) error {
	t.Helper()
	server := httptest.NewServer(g)
	defer server.Close()
	visit := &probe.Visit{Port: probe.Port{Address: server.Listener.Addr().String()}, Host: "a.example"}
	err := questions{memory: new(probe.Memory), rec: rec, rev: cmp.Or(rec.Staged, rec.Active), visit: visit}.http(t.Context(), Listener{})
	var d doubts
	if first := d.resolve(probe.Replica{}, err, time.Now()); errors.As(err, new(doubtful)) && (probe.IsBlocked(first) || errors.As(first, new(ruleMissing))) {
		t.Errorf("a replica that only lags gives this too: %v", first)
	}
	return d.resolve(probe.Replica{}, err, time.Now().Add(doubtTime))
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func silent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestWhatShowsThatARuleHasServers(t *testing.T) {
	const envoyRefused = "upstream connect error or disconnect/reset before headers. reset reason: remote connection failure"
	ok := answering(200, "")
	for name, c := range map[string]struct {
		through, backend http.HandlerFunc // a backend without one refuses connections
		unmarked         bool
		fault            string
		blocked          bool
	}{
		"served":                           {through: answering(404, ""), backend: answering(404, "")},
		"the backend's own 503":            {through: answering(503, ""), backend: answering(503, "")},
		"the backend's own 500":            {through: answering(500, ""), backend: answering(500, "")},
		"no Service":                       {through: answering(500, ""), backend: ok, fault: "answers 500 as it would without its Service"},
		"no endpoints":                     {through: answering(503, ""), backend: ok, fault: "answers 503 as it would without its Service"},
		"nginx, refused":                   {through: answering(502, "")},
		"Envoy, refused":                   {through: answering(503, envoyRefused)},
		"agentgateway, refused":            {through: answering(503, "upstream call failed: Connect: Connection refused")},
		"Envoy, no endpoints":              {through: answering(503, "no healthy upstream"), fault: "does not take connections yet", blocked: true},
		"agentgateway, yet to see the pod": {through: answering(503, "no healthy backends"), backend: ok, fault: "answers 503 as it would"},
		"no ResponseHeaderModifier":        {through: ok, backend: ok, unmarked: true, fault: "to something else", blocked: true},
		"a backend that is silent":         {through: silent, backend: silent, fault: errBackendSilent.Error()},
		"a silence that is not its own":    {through: silent, backend: ok, fault: "does not answer, or whose backend does not"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			backend := httptest.NewServer(c.backend)
			defer backend.Close()
			at := backendAt(backend)
			if c.backend == nil {
				at.Port = 1
			}
			rec := recordOf(revision(t, route.Route{Host: "a.example", Path: "/app"}, at), nil)
			err := smallGateway{renderer.spec(rec).Rules, c.through, c.unmarked}.ask(t, rec)
			if wantFault(t, err, c.fault); probe.IsBlocked(err) != c.blocked {
				t.Errorf("blocked is %t", !c.blocked)
			}
		})
	}
}

func TestAGatewayThatDropsARule(t *testing.T) {
	none := func(rule) bool { return false }
	patterns := func(r rule) bool { return hasPattern(r.Matches[0]) }
	rewriting := func(r rule) bool { return r.Filters[len(r.Filters)-1].URLRewrite != nil }
	redirectsToPaths := func(r rule) bool { return value(r.Filters[0].RequestRedirect).Path != nil }
	dropped := verdict{accepted: true, partly: true, remarks: []string{"PartiallyInvalid is True"}}
	plain := route.Route{Path: "/app"}
	for name, c := range map[string]struct {
		active, staged route.Route
		drop           func(rule) bool
		refusal        string
	}{
		"an index":                      {active: route.Route{Path: "/app", Index: "/lab"}, drop: none},
		"an accent":                     {active: route.Route{Path: "/jörg b"}, drop: none},
		"a plain route needs neither":   {active: plain, drop: func(r rule) bool { return patterns(r) || rewriting(r) || redirectsToPaths(r) }},
		"nor does a plain change":       {active: plain, staged: plain, drop: rewriting},
		"an accent without patterns":    {active: route.Route{Path: "/jörg"}, drop: patterns, refusal: `the characters of the path "/jörg"`},
		"stripPrefix without rewriting": {active: route.Route{Path: "/app", StripPrefix: true}, drop: rewriting, refusal: "stripPrefix"},
		"that shows before a change":    {active: plain, staged: route.Route{Path: "/app", StripPrefix: true}, drop: rewriting, refusal: "stripPrefix"},
		"a probe without rewriting":     {active: route.Route{Path: "/app", Probe: &route.Probe{}}, drop: rewriting, refusal: "probe"},
	} {
		t.Run(name, func(t *testing.T) {
			rec := recordOf(revision(t, c.active), nil)
			if c.staged.Path != "" {
				rec.Staged = revision(t, c.staged)
			}
			err := smallGateway{rules: slices.DeleteFunc(renderer.spec(rec).Rules, c.drop), answer: answering(200, "")}.ask(t, rec)
			if c.refusal == "" || err == nil {
				wantFault(t, err, c.refusal)
				return
			}
			report := new(probe.Prober).Ask(make([]probe.Replica, 1), func(int, probe.Replica) (probe.Seen, error) {
				return probe.Seen{}, dropped.explain(probe.Serves{Record: rec, Revision: cmp.Or(rec.Staged, rec.Active)}, err, nil)
			})
			if !report.Unsupported || !strings.Contains(report.Detail, "does not support "+c.refusal+": in the status of the HTTPRoute, PartiallyInvalid") {
				t.Errorf("got %+v", report)
			}
		})
	}
}

func TestASilentDestinationExcusesNoOther(t *testing.T) {
	t.Parallel()
	backend := httptest.NewServer(http.HandlerFunc(silent))
	defer backend.Close()
	var asked atomic.Int32
	rec := recordOf(revision(t, route.Route{Path: "/app"}), revision(t, route.Route{Path: "/app"}, backendAt(backend), record.Backend{IP: "127.0.0.1", Port: 1}))
	inTurn := func(w http.ResponseWriter, r *http.Request) {
		[]http.HandlerFunc{answering(500, ""), silent}[asked.Add(1)%2](w, r)
	}
	wantFault(t, smallGateway{rules: renderer.spec(rec).Rules, answer: inTurn}.ask(t, rec), "answers 500")
}

func TestABackendSeesNothingUntilTheRevisionIsLoaded(t *testing.T) {
	var seen atomic.Int32
	counting := func(http.ResponseWriter, *http.Request) { seen.Add(1) }
	old, next := revision(t, route.Route{Path: "/app"}), revision(t, route.Route{Path: "/app"})
	onTrial := recordOf(next, nil)
	onTrial.Detached, onTrial.OnTrial = true, true
	for _, c := range []struct {
		loaded, wanted *record.Record
		fault          string
		requests       int32
	}{
		{recordOf(old, nil), recordOf(old, next), "does not show this revision", 0},
		{recordOf(old, next), recordOf(old, next), "", 1},
		{recordOf(old, next), recordOf(next, nil), "does not show this revision", 0},
		{recordOf(next, nil), recordOf(next, nil), "", 2},
		{onTrial, onTrial, "", 1},
		{onTrial, recordOf(next, nil), "does not show this revision", 0},
	} {
		wantFault(t, smallGateway{rules: renderer.spec(c.loaded).Rules, answer: counting}.ask(t, c.wanted), c.fault)
		if got := seen.Swap(0); got != c.requests {
			t.Errorf("the backend got %d requests, want %d", got, c.requests)
		}
	}
}

func TestARedirectToHTTPSIsNoBadge(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "https://"+r.Host+r.URL.Path, http.StatusMovedPermanently)
	}))
	defer server.Close()
	visit := &probe.Visit{Port: probe.Port{Address: server.Listener.Addr().String()}, Host: probe.ServerName("sentinel")}
	answer, _, err := askBadge(t.Context(), visit, Listener{}, true, "/x")
	if active, _ := tagsIn(answer); active != "" || err != nil {
		t.Errorf("got the tag %q, and %v", active, err)
	}
}
