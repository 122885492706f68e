package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"sigs.k8s.io/yaml"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// These run the recipes of docs/login.md with the real programs.

// chromium starts a browser with a profile of its own, which finds all of example.org at the first replica.
func (g gated) chromium() context.Context {
	path := must(programs.FromEnvironment().Path(g.Context(), programs.Chromium))(g)
	libraries, _ := filepath.Glob(filepath.Join(path, "../../lib/*-linux-gnu"))
	libraries = append(libraries, filepath.Join(append(libraries, "")[0], "pulseaudio"))
	if unwrapped := filepath.Join(path, "../../lib/chromium/chromium"); fileExists(unwrapped) { // Debian's wrapper works only once it is installed
		path = unwrapped
	}
	home := g.scratch()
	allocator, stop := chromedp.NewExecAllocator(context.WithoutCancel(g.Context()), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.IgnoreCertErrors, chromedp.UserDataDir(home), chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP *.example.org:443 "+g.traefiks[0].WebSecure), chromedp.Flag("no-proxy-server", true),
		chromedp.Env("HOME="+home, "LD_LIBRARY_PATH="+strings.Join(libraries, ":")),
	)...)
	g.Cleanup(stop)
	tab, _ := chromedp.NewContext(allocator)
	tab, cancel := context.WithTimeout(tab, 5*time.Minute)
	g.Cleanup(cancel)
	return tab
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestHubUsersOpenOnlyTheirOwnDashboardsInABrowser(t *testing.T) {
	t.Parallel()
	const secret = "login-secret-0123456789"
	const selector = "--providers.kubernetescrd.labelselector="
	var daskhub struct {
		Providers struct {
			KubernetesCRD struct{ LabelSelector string }
		}
	}
	if err := yaml.Unmarshal([]byte(loginFile(t, "../traefik/daskhub.yaml")), &daskhub); err != nil {
		t.Fatal(err)
	}
	s := setup{roles: daskSetup.roles, traefik: []string{selector + daskhub.Providers.KubernetesCRD.LabelSelector}, vars: vars{"LIVEROUTE_DASK_MODE": "write"}}
	g := newGated(t, traefik3, s, func(e *env) obj {
		// The sandbox has no certificate for the Hub's host, so the login calls it by its address.
		api := "http://" + e.traefiks[0].Web + "/hub/api/"
		return obj{"client-id": "service-login", "client-secret": secret, "redeem-url": api + "oauth2/token", "profile-url": api + "userinfo", "validate-url": api + "userinfo"}
	}, "oauth2-proxy-hub.yaml")
	var values struct {
		Hub struct{ ExtraConfig struct{ Login string } }
	}
	g.ok(yaml.Unmarshal([]byte(loginFile(t, "hub.yaml")), &values))
	// dask-gateway's own Traefik is a service of the Hub.
	inner := must(stack.StartTraefik(t.Context(), g.line, g.cluster.Kubeconfig, []string{g.ns},
		selector+"gateway.dask.org/instance=dask-gateway", "--providers.kubernetescrd.allowcrossnamespace=true"))(t)
	g.own(inner.Process)
	must(g.cluster.CreatePod(g.Context(), g.ns, "traefik-dask-gateway", nil, inner.IP()))(t)
	h := g.newHub()
	h.environment = []string{"TEST_EXTRA_CONFIG=" + values.Hub.ExtraConfig.Login, "LOGIN_CLIENT_SECRET=" + secret}
	h.start(stockProxy(g.function), obj{
		"JupyterHub.load_groups": obj{"ops": users("bob")},
		"JupyterHub.services":    []obj{{"name": "test", "api_token": hubAdminToken}, {"name": "dask", "url": "http://" + inner.Web}},
	})
	g.apply("%s", strings.ReplaceAll(loginFile(t, "dask-links.yaml"), "`/clusters/", "`/services/dask/clusters/"))
	g.add(closedTo(obj{"groups": []string{"ops"}}, "ops", g.pod("ops").url))

	clusters := map[string]dask{"ada": g.newDask(), "bob": g.newDask()}
	g.run(g.python(g.scratch(), testdata("dask_dashboard.py"), clusters["ada"].ip, clusters["bob"].ip), "dashboards are up")
	for user, d := range clusters {
		g.patch(daskClusters, d.name, obj{"spec": obj{"username": user}})
		d.run(true)
		g.eventually(func() error { // the moment before liveroute hears of it
			routers, err := stack.Fetch(t.Context(), "http://"+inner.API+"/api/http/routers?search="+d.name, "")
			return errors.Join(err, is("whether the controller's route is served", strings.Contains(routers.Body, d.name), true))
		})
		equal(t, "the answer at the controller's path", g.statuses("hub.example.org"+d.path()+"/status"), "302")
		g.apiServerEvent("ref", "update", d.object()).want(http.StatusNoContent)
	}
	for user, other := range map[string]string{"ada": "bob", "bob": "ada"} {
		tab, d := g.chromium(), clusters[user]
		own, theirs := d.told(events.TypeReady)["dashboard"].Status.URL, clusters[other].told(events.TypeReady)["dashboard"].Status.URL
		// This is the link that Dask's client prints. Bokeh draws its plots only once its WebSocket is open.
		g.ok(chromedp.Do(tab, chromedp.Navigate("https://hub.example.org"+d.path()+"/status"),
			chromedp.SendKeys("#username_input", user), chromedp.SendKeys("#password_input", "any\n"), chromedp.WaitReady(".bk-Figure")))
		at, title := must(chromedp.Run(tab, chromedp.Location()))(t), must(chromedp.Run(tab, chromedp.Title()))(t)
		fetched := must(chromedp.Run(tab, chromedp.Evaluate[string](fmt.Sprintf(`(() => { const r = new XMLHttpRequest(); r.open("GET", %q, false); r.withCredentials = true;
			try { r.send(); return "read" } catch { return "blocked" } })()`, "https://ops"+appsDomain))))(t)
		equal(t, user+"'s page", at+" "+title, own+"status Dask: Status")
		equal(t, "what a script gets of another route", fetched, "blocked")
		for address, want := range map[string]int64{theirs: 403, "https://ops" + appsDomain: map[string]int64{"ada": 403, "bob": 200}[user], "https://hub.example.org/hub/home": 200} {
			equal(t, user+"'s status at "+address, must(chromedp.RunResponse(tab, chromedp.Navigate(address)))(t).Status, want)
		}
	}
}

// wantOwnPage signs the owner in by way of the page that a Service was given, and has others turned away.
func (g gated) wantOwnPage(service, annotation, title string) (*http.Client, *url.URL) {
	var address string
	g.eventually(func() error {
		address = g.serviceEvent(service)[annotation]
		return is("whether it has a URL", address != "", true)
	})
	equal(g, "others' answers", g.statuses(address, nil, g.signIn(bobMail)), "302 403")
	browser := newBrowser(g, g.traefiks[0].WebSecure)
	queueUser(g.login, adaMail)
	at, page := g.open(browser, address)
	contains(g, page, "200 ", title)
	return browser, at
}

// The Service is as spark-operator makes it from sparkUIOptions.serviceAnnotations.
func TestSparkUIBehindTheLogin(t *testing.T) {
	t.Parallel()
	g := newGated(t, traefik2, setup{roles: annotateRoles}, nil)
	ip := sandbox.NewIP()
	must(g.cluster.CreatePod(t.Context(), g.ns, "etl-driver", map[string]string{"sparkoperator.k8s.io/app-name": "etl", "spark-role": "driver"}, ip))(t)
	driver := g.python(g.scratch(), testdata("spark_driver.py"))
	driver.Env = append(driver.Env, "SPARK_LOCAL_IP="+ip, "SPARK_LOCAL_HOSTNAME="+ip)
	g.run(driver, "counted 10")
	g.apply(`{apiVersion: v1, kind: Service, metadata: {name: etl-ui-svc,
  labels: {sparkoperator.k8s.io/app-name: etl, sparkoperator.k8s.io/submission-id: "7", sparkoperator.k8s.io/created-by-spark-operator: "true"},
  annotations: {spark/provideExternalIp: "true", liveroute.dev/allow-users: %q}},
  spec: {selector: {sparkoperator.k8s.io/app-name: etl, spark-role: driver}, ports: [{name: spark-driver-ui-port, port: 4040, targetPort: 4040}]}}`, adaMail)
	browser, at := g.wantOwnPage("etl-ui-svc", "spark/resolvedExternalIp", "etl - Spark Jobs")
	for path, want := range map[string]string{"/stages/": "Stages for All Jobs", "/static/webui.js": "function", "/api/v1/applications": `"etl"`} {
		_, page := g.open(browser, "https://"+at.Host+path)
		contains(t, page, "200 ", want)
	}
}

// The Service is as KubeRay 1.5 makes it from headServiceAnnotations.
func TestRayDashboardBehindTheLogin(t *testing.T) {
	t.Parallel()
	g := newGated(t, traefik3, setup{roles: annotateRoles}, nil)
	const labels = "app.kubernetes.io/created-by: kuberay-operator, app.kubernetes.io/name: kuberay, ray.io/cluster: train, ray.io/identifier: train-head, ray.io/node-type: head"
	ip, selector := sandbox.NewIP(), map[string]string{}
	g.ok(yaml.Unmarshal([]byte("{"+labels+"}"), &selector))
	must(g.cluster.CreatePod(t.Context(), g.ns, "train-head", selector, ip))(t)
	dir := must(os.MkdirTemp("", "ray"))(t) // its sockets need a short path
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	head := must(stack.Command(t.Context(), programs.Ray, "start", "--head", "--block", "--num-cpus=0", "--object-store-memory=80000000",
		"--disable-usage-stats", "--node-ip-address="+ip, "--dashboard-host="+ip, "--temp-dir="+dir))(t)
	head.Env = []string{"PATH=" + filepath.Dir(head.Path) + ":" + os.Getenv("PATH"), "HOME=" + dir, "PYTHONUNBUFFERED=1"}
	g.run(head, "Ray runtime started")
	g.apply(`{apiVersion: v1, kind: Service, metadata: {name: train-head-svc, labels: {%[1]s}, annotations: {liveroute.dev/ports: dashboard, liveroute.dev/allow-users: %[2]q}},
  spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {%[1]s}, ports: [{name: client, port: 10001, appProtocol: tcp}, {name: dashboard, port: 8265, appProtocol: tcp},
    {name: gcs-server, port: 6379, appProtocol: tcp}, {name: metrics, port: 8080, appProtocol: tcp}, {name: serve, port: 8000, appProtocol: tcp}]}}`, labels, adaMail)
	g.eventually(func() error {
		page, err := stack.Fetch(t.Context(), "http://"+ip+":8265/api/jobs/", "")
		return is(fmt.Sprint("the head's own answer, ", err), page.Status, http.StatusOK)
	})
	browser, at := g.wantOwnPage("train-head-svc", "liveroute.dev/url-dashboard", "Ray Dashboard")
	equal(t, "routes", g.paths(), at.Host+"/")

	submit := func(client *http.Client) int {
		req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+at.Host+"/api/jobs/", strings.NewReader(`{"entrypoint": "echo"}`)))(t)
		req.Header.Set("Accept", "application/json")
		resp, err := client.Do(req)
		g.ok(err)
		defer func() { _ = resp.Body.Close() }()
		return resp.StatusCode
	}
	equal(t, "the status of a stranger's job", submit(newBrowser(t, g.traefiks[0].WebSecure)), http.StatusUnauthorized)
	_, jobs := g.open(browser, "https://"+at.Host+"/api/jobs/")
	equal(t, "jobs", jobs, "200 []")
	equal(t, "the status of the owner's job", submit(browser), http.StatusOK)
}
