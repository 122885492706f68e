package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
)

func TestKubectlsHabits(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, vars: vars{"LIVEROUTE_PUBLIC_URL": "http://apps.example:8080"}})
	a, dir := e.pod("a"), e.scratch()
	for name, path := range map[string]string{"one.yaml": "/one", "two.JSON": "/two/*", "more/three.yml": "/three", ".one.yaml": "//", "README.md": "//"} {
		e.ok(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		e.ok(os.WriteFile(filepath.Join(dir, name), encode(to(path, a.url)), 0o600))
	}
	names, warnings := e.cli(0, "", "apply", "-f", dir, "-o", "name")
	equal(t, "names", names, "/one\n/two/%2A\n")
	contains(t, warnings, "warning: /two/%2A: paths are no patterns")
	e.says(0, "apply -R -f "+dir+" -o wide", "unchanged", "created", "http://apps.example:8080/three")
	e.says(0, "list -o wide", "URL", "http://apps.example:8080/one")
	e.says(0, "get http://apps.example:8080/one/ -o wide", "ready", "api,traffic")
	e.says(1, "get http://other.example/one", "NotFound")
	e.says(0, "add shop.example.org/app "+a.url+" --owner pods/a", "http://shop.example.org:8080/app")
	e.says(0, "delete http://shop.example.org:8080/app -o name", "shop.example.org/app\n")
	e.says(1, "add db.example.org/x "+a.server.Address+" --protocol passthrough", "path has no meaning")
	e.says(0, "--version", "liveroute ")

	for command, words := range map[string]string{
		"add /x":                "liveroute add /user/ada 10.42.0.7:8888",
		"apply routes.yaml":     "liveroute apply -f routes.yaml",
		"list /one":             "liveroute get /user/ada",
		"delete":                "liveroute delete -f routes.yaml",
		"get /one --timeout 30": "missing unit",
	} {
		e.says(2, command, words)
	}
	e.as("").says(1, "list", "set LIVEROUTE_TOKEN")
	e.as(eventToken).says(1, "list", "does not know the token from LIVEROUTE_TOKEN")
	_, complaints := e.cli(1, "- path: /a//b\n  target: x\n- {path: /c}\n- taget: x\n", "apply", "-f", "-")
	contains(t, complaints, "3 mistakes", "stdin:1: path", "stdin:3: target", "stdin:4: unknown field")

	e.cli(1, "- path: /one\n- {path: /two, namespace: other}", "delete", "-f", "-")
	e.wantServed("/one", "a")
	e.says(0, "delete -f "+dir+" --dry-run", "delete", "Endpoints")
	e.says(0, "delete -R -f "+dir+" -f "+filepath.Join(dir, "one.yaml"), "/three", "deleted")
	equal(t, "objects", e.kinds(), "")

	e.freeze(e.traefiks[0])
	e.says(3, "add /late "+a.url+" --timeout 1s", "--timeout of 1s")
}

func TestInputAsPeopleSendIt(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, vars: vars{"LIVEROUTE_ENTRYPOINT": "websecure"}})
	a, b := e.pod("a"), e.pod("b")
	structured := fmt.Sprintf(`{"specversion": "1.0", "id": "1", "source": "/s", "type": %q, "datacontenttype": "application/vnd.a+json", "data": %s}`, events.TypeAdd, encode(to("/a", a.url)))
	e.call(http.MethodPost, "/", structured, "Content-Type", "application/cloudevents+json").want(http.StatusOK).event(events.TypeReady)
	e.call(http.MethodPost, "/", structured, "Content-Type", "application/json").refused(route.Invalid, "application/cloudevents+json")
	e.call(http.MethodPost, "/", "["+structured+"]", "Content-Type", "application/cloudevents-batch+json").want(http.StatusUnsupportedMediaType)
	idFor := func(target string) string {
		return e.send(events.TypeAdd, to("/a", target), "Ce-Id", "1").want(http.StatusOK).event(events.TypeReady).ID()
	}
	equal(t, "another target has the same outcome id", idFor(a.url) == idFor(b.url), false)
	contains(t, fmt.Sprint(e.add(to("/user/:name", a.url)).Status.Warnings), "paths are no patterns")
	contains(t, fmt.Sprint(e.add(to("shop.example.org/app", a.url)).Status.Warnings), "seems to begin with a host")
	contains(t, e.process.Log(), "did you mean LIVEROUTE_ENTRYPOINTS")
	contains(t, e.diagnosis(), "did you mean LIVEROUTE_ENTRYPOINTS")
}

func TestAnyNameOfAServiceGetsItsRoute(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: []string{"liveroute-annotate"}, vars: vars{"LIVEROUTE_SERVICE_ROUTE": "{name}-{port}.spark.example.org/"}})
	for _, name := range []string{strings.Repeat("a", 63), "localhost", "xn--a"} {
		e.pod(name)
		e.service(name)
		e.annotate(name, obj{"liveroute.dev/ports": "80"})
		var answers map[string]string
		e.eventually(func() error { // until it has its endpoints
			answers = e.serviceEvent(name)
			return is("it has a URL, and not "+answers["liveroute.dev/error"], answers["liveroute.dev/url-http"] != "", true)
		})
		e.wantServed(strings.TrimPrefix(answers["liveroute.dev/url-http"], "http://"), name)
	}
}
