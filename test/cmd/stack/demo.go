package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

const (
	namespace  = "demo"
	token      = "demo-token"
	eventToken = "demo-event-token"
)

type demo struct {
	backend string // where the sample backend is to listen
	stay    bool
	doors   []net.Listener

	cluster *stack.Cluster
	sink    stack.Sink
	target  string
}

func (d *demo) door(i int) string { return d.doors[i].Addr().String() }

func (d *demo) functionURL() string { return "http://" + d.door(0) }

func (d *demo) traefikURL() string { return "http://" + d.door(1) }

func (d *demo) run(ctx context.Context) (err error) {
	fmt.Println("Starting etcd, the API server, the garbage collector, Traefik, a backend and liveroute...")
	if d.cluster, err = stack.StartCluster(ctx); err != nil {
		return err
	}
	defer d.cluster.Stop()
	kubeconfig, err := d.populate(ctx)
	if err != nil {
		return err
	}
	traefik, err := stack.StartTraefik(ctx, programs.Traefik3, d.cluster.Kubeconfig, []string{namespace})
	if err != nil {
		return err
	}
	defer traefik.Kill()
	sink, err := stack.Serve("127.0.0.1:0", &d.sink)
	if err = errors.Join(err, traefik.Ready(ctx)); err != nil {
		return err
	}
	function, err := stack.StartFunction(ctx, map[string]string{
		"KUBECONFIG": kubeconfig, "K_SINK": sink.URL(), "LIVEROUTE_TOKEN": token, "LIVEROUTE_EVENT_TOKEN": eventToken,
		"LIVEROUTE_TRAEFIK_API": "http://" + traefik.API, "LIVEROUTE_PUBLIC_URL": d.traefikURL(),
	})
	if err != nil {
		return err
	}
	defer function.Kill()
	functionAddress := strings.TrimPrefix(function.URL, "http://")
	for i, to := range []string{functionAddress, traefik.Web, d.cluster.Address} {
		go stack.Forward(d.doors[i], to)
	}
	if err := d.show(ctx, function.URL, "http://"+traefik.Web); err != nil || !d.stay {
		return err
	}
	if err := d.invite(ctx); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// populate makes the sample backend and its pod, and returns the function's kubeconfig.
func (d *demo) populate(ctx context.Context) (string, error) {
	backend, err := stack.Serve(d.backend, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = fmt.Fprintf(w, "Hello from Ada's server, at %s\n", r.URL.EscapedPath())
	}))
	if err != nil {
		return "", err
	}
	d.target = backend.URL()
	c := d.cluster
	if err := errors.Join(c.InstallRoles(ctx, "base/support/rbac.yaml"), c.CreateNamespace(ctx, namespace), c.Grant(ctx, namespace, namespace, "liveroute-notes", "liveroute-routes")); err != nil {
		return "", err
	}
	ip, _, _ := net.SplitHostPort(d.backend)
	if _, err := c.CreatePod(ctx, namespace, "jupyter-ada", nil, ip); err != nil {
		return "", err
	}
	account, err := c.Account(ctx, namespace)
	if err != nil {
		return "", err
	}
	return c.WriteKubeconfig(c.Config.Host, account, namespace)
}

func (d *demo) show(ctx context.Context, function, traefik string) error {
	route := fmt.Sprintf(`{"path": "/user/ada", "target": %q}`, d.target)
	section("The request", "POST /v1/routes\n"+route)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, function+"/v1/routes", strings.NewReader(route))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	answer, _ := io.ReadAll(resp.Body)
	page, err := stack.Fetch(ctx, traefik+"/user/ada", "")
	ready := d.sink.Events(events.TypeReady)
	if err != nil || resp.StatusCode != http.StatusCreated || page.Status != http.StatusOK || len(ready) != 1 {
		return errors.Join(fmt.Errorf("the add gave %s %s, with %d events; the page gave %s", resp.Status, answer, len(ready), page), err)
	}
	objects, err := d.cluster.Kubectl(ctx, "", "get", "-n", namespace, "ingressroutes.traefik.io,services,endpoints,endpointslices,middlewares.traefik.io", "-o",
		"custom-columns=KIND:.kind,NAME:.metadata.name,OWNER:.metadata.ownerReferences[0].kind,OWNER NAME:.metadata.ownerReferences[0].name")
	section("The objects, and their owners", objects)
	section("The event", ready[0].String())
	section("The page, at the first try", "GET "+d.traefikURL()+"/user/ada\n"+page.String())
	return err
}

func (d *demo) invite(ctx context.Context) error {
	kubeconfig, err := d.cluster.WriteKubeconfig("https://"+d.door(2), d.cluster.Config.BearerToken, namespace)
	if err != nil {
		return err
	}
	kubectl, err := programs.FromEnvironment().Path(ctx, programs.Kubectl)
	curl := "curl -H 'Authorization: Bearer " + token + "' " + d.functionURL() + "/v1/routes"
	kubectl += " --kubeconfig " + kubeconfig
	section("Try it in another terminal", strings.Join([]string{
		fmt.Sprintf(`%s -d '{"path": "/hello", "target": %q}'`, curl, d.target),
		"curl " + d.traefikURL() + "/hello",
		curl,
		kubectl + " get ingressroutes.traefik.io,services,endpointslices",
		kubectl + " delete pod jupyter-ada   # its routes go with it",
	}, "\n"))
	section("Or with the command line, after make install", fmt.Sprintf("LIVEROUTE_URL=%s LIVEROUTE_TOKEN=%s liveroute list", d.functionURL(), token))
	section("Or with Knative's func, from this checkout", fmt.Sprintf(`kn func invoke --format cloudevent --target '%s/?access_token=%s' --data '{"path": "/invoked", "target": %q}'`, d.functionURL(), eventToken, d.target))
	fmt.Println("\nRunning. Ctrl-C stops everything.")
	return err
}

func section(title, text string) {
	fmt.Printf("\n== %s\n  %s\n", title, strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  "))
}
