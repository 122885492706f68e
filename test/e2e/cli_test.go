package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// cli runs the command line against an instance, checks its exit code, and returns its output and its complaints.
func (f *function) cli(code int, input string, args ...string) (stdout, stderr string) {
	f.t.Helper()
	var out, complaints strings.Builder
	cmd := exec.CommandContext(f.t.Context(), stack.Binary(), args...)
	cmd.Env = []string{"LIVEROUTE_URL=" + f.url, "LIVEROUTE_TOKEN=" + f.token, "GORACE=atexit_sleep_ms=0"}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &out, &complaints
	if _ = cmd.Run(); cmd.ProcessState.ExitCode() != code {
		f.t.Fatalf("%q ended with %s, want %d:\n%s%s", args, cmd.ProcessState, code, &out, &complaints)
	}
	return out.String(), complaints.String()
}

// says is cli for a command without input, and checks for words in all that it printed.
func (f *function) says(code int, command string, words ...string) {
	f.t.Helper()
	stdout, stderr := f.cli(code, "", strings.Fields(command)...)
	contains(f.t, stdout+stderr, words...)
}

func TestCommandLine(t *testing.T) {
	e := onTraefik3(t, setup{roles: tenantRoles})
	a := e.pod("a")
	e.says(0, "add /user/ada "+a.server.Address+" --dry-run", "create", "IngressRoute", "Endpoints")
	equal(t, "objects", e.kinds(), "")
	e.says(0, "add /user/ada "+a.server.Address, "ready", "2/2")
	e.wantServed("/user/ada", "a")
	e.says(0, "add a.example/user/ada "+a.url+` --strip-prefix --owner pod/a --probe / --data {"n":1} -o yaml -n `+e.ns, "stripPrefix: true", `"n": 1`, "state: ready")
	e.says(0, "add db.example "+a.server.Address+" --protocol passthrough", "tls://db.example:443")
	id := e.list("host=a.example")[0].ID
	e.says(0, "get a.example/user/ada -o json", `"id": "`+id)
	e.says(0, "get "+id, "a.example/user/ada", "ready")
	e.says(0, "list", "ORIGIN", id, "passthrough")
	e.says(0, "__complete delete /", "/user/ada\t")
	e.says(0, "completion bash", "__start_liveroute")
	e.says(0, "claim b.example --depth 1", "b.example")
	e.says(0, "claim b.example -o json", `"depth": 1`)
	e.says(0, "claim", "b.example", "RESERVED")
	e.says(0, "claim b.example --release")
	equal(t, "claims", len(e.claims()), 0)
	e.says(0, "sweep -o json", `"checked": 3`)
	e.says(0, "version", "liveroute ")

	e.says(1, "add /x http://127.0.0.1", "Invalid: ", "loopback")
	e.says(1, "get /nothing", "NotFound: there is no route /nothing")
	e.says(1, "list --token wrong", "Unauthenticated")
	e.says(1, "delete /user/ada /a//b", "empty segment")
	for _, wrong := range []string{"add /x", "add user/ada x", "list -o xml", "lsit", "apply", "apply -f /nowhere", "claim --release", "sweep -n other", "list --url ftp://x", "add /x y --data {"} {
		e.says(2, wrong, "liveroute: ")
	}
	e.says(3, "list --retries 0 --url "+sandbox.NewIP()+":1", "cannot reach the function")

	e.says(0, "delete /user/ada --dry-run", "delete", "Endpoints")
	e.wantServed("/user/ada", "a")
	e.says(0, "delete /user/ada /nothing "+id, "deleted", "was not there")
	e.says(0, "delete db.example", "deleted")
	equal(t, "objects", e.kinds(), "")
}

func TestCommandLineRetriesAnOutage(t *testing.T) {
	e := onTraefik3(t, setup{})
	a, impatient := e.pod("a"), e.impatient()
	thaw := e.freeze(e.traefiks[1])
	impatient.says(3, "add /a "+a.url+" --retries 0", "NotConfirmed: ", podName(e.traefiks[1]))
	go func() {
		_ = stack.Poll(t.Context(), time.Minute, func() error { return is("failures", strings.Count(impatient.process.Log(), "NotConfirmed"), 2) })
		thaw()
	}()
	impatient.says(0, "add /a "+a.url+" --retries 8", "ready")
	e.wantServed("/a", "a")
}

func TestApply(t *testing.T) {
	e := onTraefik3(t, setup{})
	a := e.pod("a")
	var file strings.Builder
	for i := range 25 {
		fmt.Fprintf(&file, "- {path: /user/%d, target: %q, data: {z: 1.50, a: \"no\"}}\r\n", i, a.url)
	}
	_, complaints := e.cli(1, file.String()+"- {path: /x, target: db.other.svc}\n- {path: user/3/, target: "+a.ip+"}", "apply", "-f", "-")
	contains(t, complaints, "/x: Forbidden", "stands twice", "2 of 27 routes were refused; nothing was written")
	equal(t, "objects", e.kinds(), "")

	out, progress := e.cli(0, "", "apply", "-f", e.file(file.String()))
	equal(t, "routes created", strings.Count(out, "created"), 25)
	contains(t, progress, "checked 25 of 25", "applied 25 of 25")
	e.wantServed("/user/24", "a")
	e.chpAdd("/the-hubs", a.url).want(http.StatusCreated)
	before := e.versions()
	for _, format := range []string{"json", "yaml"} {
		listed, _ := e.cli(0, "", "list", "-o", format)
		out, _ = e.cli(0, listed, "apply", "-f", "-")
		equal(t, "routes unchanged by their listing in "+format, strings.Count(out, "unchanged"), 26)
	}
	equal(t, "versions", e.versions(), before)
}

// A real Hub's table moves from a real configurable-http-proxy, and the Hub then finds nothing to mend.
func TestMovingAHubsTable(t *testing.T) {
	e := onTraefik3(t, setup{})
	h, proxyIP := e.newHub(), sandbox.NewIP()
	viaOld := *e
	viaOld.traefiks = []*stack.Traefik{{Web: proxyIP + ":8000"}}
	old := &function{t: t, url: "http://" + proxyIP + ":8001", token: "old-proxy-token"}
	h.e = &viaOld
	h.start(stockProxy(old), obj{"ConfigurableHTTPProxy.should_start": true, "JupyterHub.bind_url": "http://" + proxyIP + ":8000"})
	server := h.spawn("jörg b", "")
	table := old.chp(http.MethodGet, "", nil).want(http.StatusOK).body

	spoiled := strings.Replace(string(table), "{", `{"/services/x": {"target": "http://127.0.0.1:9999"},`, 1)
	out, complaints := e.cli(1, spoiled, "apply", "-f", "-", "--dry-run")
	contains(t, out, server, "create")
	contains(t, complaints, `"/services/x": Invalid`, "the service's url")
	equal(t, "objects and Events", e.kinds()+e.warnings(), "")

	_, complaints = e.cli(0, spoiled, "apply", "-f", "-", "--skip-refused")
	contains(t, complaints, `"/services/x": Invalid`, "1 of 3 routes were refused, and left out")
	e.wantJupyter(server)
	before := e.versions()
	h.process.Kill()
	h.e = e
	h.start(stockProxy(e.function)).checkRoutes()
	equal(t, "versions", e.versions(), before)

	// As in the recipe for Zero to JupyterHub, a proxy without routes keeps the old address, and hands all on.
	frontIP := sandbox.NewIP()
	front := e.python(h.dir)
	front.Path = filepath.Join(filepath.Dir(front.Path), "configurable-http-proxy")
	front.Args = []string{front.Path, "--ip=" + frontIP, "--api-ip=" + frontIP, "--default-target=http://" + e.traefiks[0].Web}
	e.run(front, "Route added")
	viaOld.traefiks, h.e = []*stack.Traefik{{Web: frontIP + ":8000"}}, &viaOld
	e.eventually(func() error {
		page, err := stack.Fetch(t.Context(), "http://"+frontIP+":8000/hub/health", "")
		return errors.Join(err, is("the Hub's status", page.Status, http.StatusOK))
	})
	contains(t, h.kernel(server)("6 * 7"), `"42"`)
}

func TestDryRun(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	a, b := e.twoTeams("", "")
	r, other := at("a.example", "/", a.pod("a").url), a.pod("other")
	watched, proxy := e.proxied(nil)
	preview := func(token string, body any) response {
		return watched.as(token).call(http.MethodPost, "/v1/routes?dryRun=true", body)
	}
	action := func(body any) string {
		var p route.Preview
		preview(a.token, body).want(http.StatusOK).decode(&p)
		return fmt.Sprint(p.Action, " ", len(p.Objects))
	}
	equal(t, "a new route", action(r), "create 5")
	id := a.add(r).ID
	equal(t, "the same", action(r), "none 5")
	equal(t, "a change", action(at("a.example", "/", other.url+"/v2")), "replace 6")
	preview(b.token, at("a.example", "/x", b.pod("b").url)).refused(route.Conflict)
	contains(t, string(watched.as(a.token).call(http.MethodDelete, "/v1/routes/"+id+"?dryRun=true", nil).want(http.StatusOK).body), `"action":"delete"`)
	watched.as(a.token).call(http.MethodPost, "/v1/routes?dry_run=true", r).refused(route.Invalid, "dryRun")
	watched.as(a.token).call(http.MethodPost, "/?dryRun=true", r, "Ce-Specversion", "1.0", "Ce-Id", "1", "Ce-Source", "/", "Ce-Type", events.TypeDelete).refused(route.Invalid)
	equal(t, "writes", countWrites(proxy.take()), 0)
	equal(t, "events", len(a.sink.Events()), 1)
}

func TestClientExamples(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	cmd := exec.CommandContext(t.Context(), "go", "test", "-count=1", "-v", "-tags=examples", "-run=Example", "./function/client")
	cmd.Dir, cmd.Env = stack.Root(), append(os.Environ(), "LIVEROUTE_URL="+e.url, "LIVEROUTE_TOKEN="+apiToken, "TARGET="+e.pod("a").url)
	equal(t, "examples that passed", strings.Count(must(stack.Output(cmd))(t), "--- PASS: Example"), 4)
}

func TestMetrics(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	a := e.pod("a")
	e.add(to("/a", a.url))
	e.chpAdd("/b", a.url)
	e.send(events.TypeAdd, obj{}, "Prefer", "reply")
	e.as("wrong").post(nil)
	e.logLines(e.function, 4)
	contains(t, string(e.as("").call(http.MethodGet, "/metrics", nil).want(http.StatusOK).body),
		`liveroute_requests_total{door="rest",outcome="ok"} 1`, `liveroute_requests_total{door="jupyterhub",outcome="ok"} 1`,
		`liveroute_requests_total{door="event",outcome="Invalid"} 1`, `liveroute_requests_total{door="rest",outcome="Unauthenticated"} 1`,
		`liveroute_phase_duration_seconds_count{phase="write"} 2`, `liveroute_phase_duration_seconds_count{phase="confirm"} 2`,
		`liveroute_phase_duration_seconds_count{phase="emit"} 2`)
}
