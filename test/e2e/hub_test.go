package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os/exec"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

const hubAdminToken = "hub-admin-token-0123456789"

// hub is a real JupyterHub behind a Service, as Zero to JupyterHub runs it. All requests to it pass Traefik.
type hub struct {
	e           *env
	process     *stack.Process
	name, ip    string
	dir         string
	settings    obj
	host        string // for the Host header, if any
	newPod      string
	environment []string
}

func stockProxy(f *function) obj {
	return obj{"ConfigurableHTTPProxy.should_start": false, "ConfigurableHTTPProxy.api_url": f.url, "ConfigurableHTTPProxy.auth_token": f.token}
}

// newHub prepares a Hub whose pods are in the env's namespace.
func (e *env) newHub() *hub {
	h := &hub{e: e, name: uniqueName("hub"), ip: sandbox.NewIP(), dir: e.scratch()}
	must(e.cluster.CreatePod(e.Context(), e.ns, h.name, map[string]string{"app": h.name}, h.ip))(e)
	service := e.service(h.name, func(s *corev1.Service) {
		s.Spec.Ports[0].Port, s.Spec.Ports[0].TargetPort = 8081, intstr.FromInt32(8081)
	})
	// These stand in for the cluster's DNS and kube-proxy.
	e.ok(sandbox.AddName(h.name, service.Spec.ClusterIP))
	listener := must(stack.Listen(net.JoinHostPort(service.Spec.ClusterIP, "8081")))(e)
	e.Cleanup(func() { _ = listener.Close() })
	go stack.Forward(listener, h.ip+":8081")
	h.newPod = e.serve("127.0.0.1:0", func(w http.ResponseWriter, r *http.Request) {
		ip := sandbox.NewIP()
		if _, err := e.cluster.CreatePod(r.Context(), e.ns, uniqueName("jupyter"), nil, ip); err == nil {
			_, _ = io.WriteString(w, ip)
		}
	}).URL()
	h.settings = obj{"JupyterHub.hub_bind_url": "http://" + h.ip + ":8081", "JupyterHub.hub_connect_url": "http://" + h.name + ":8081"}
	return h
}

func (h *hub) command(settings ...obj) *exec.Cmd {
	for _, s := range settings {
		maps.Copy(h.settings, s)
	}
	cmd := h.e.python(h.dir, "-m", "jupyterhub", "-f", testdata("jupyterhub_config.py"))
	cmd.Env = append(cmd.Env, "TEST_NEW_POD="+h.newPod, "TEST_ADMIN_TOKEN="+hubAdminToken, "TEST_SETTINGS="+string(encode(h.settings)))
	cmd.Env = append(cmd.Env, h.environment...)
	return cmd
}

// start starts the Hub, or starts it again, with more settings.
func (h *hub) start(settings ...obj) *hub {
	h.e.Helper()
	h.process = h.e.run(h.command(settings...), "JupyterHub is now running")
	h.e.eventually(func() error { return is("the Hub's status", h.e.fetch(h.host+"/hub/health").Status, http.StatusOK) })
	return h
}

// api calls the Hub, or a server, as an administrator.
func (h *hub) api(method, path string, body any) response {
	req := must(http.NewRequestWithContext(h.e.Context(), method, "http://"+h.e.traefiks[0].Web+path, bytes.NewReader(encode(body))))(h.e)
	if req.Header.Set("Authorization", "token "+hubAdminToken); h.host != "" {
		req.Host = h.host
	}
	resp, err := transport.RoundTrip(req)
	h.e.ok(err)
	defer func() { _ = resp.Body.Close() }()
	return response{t: h.e.T, status: resp.StatusCode, header: resp.Header, body: must(io.ReadAll(resp.Body))(h.e)}
}

func hubEscape(name string) string { return escape(name, "@") }

func serverAPI(user, server string) string {
	if server == "" {
		return "/hub/api/users/" + hubEscape(user) + "/server"
	}
	return "/hub/api/users/" + hubEscape(user) + "/servers/" + hubEscape(server)
}

func (h *hub) awaitServer(user, server string, ready bool) {
	h.e.Helper()
	h.e.ok(stack.Poll(h.e.Context(), 3*time.Minute, func() error {
		var model struct {
			Servers map[string]struct{ Ready bool }
		}
		h.api(http.MethodGet, "/hub/api/users/"+hubEscape(user), nil).want(http.StatusOK).decode(&model)
		if state, listed := model.Servers[server]; listed != ready || state.Ready != ready {
			return fmt.Errorf("the servers of %s are %v", user, model.Servers)
		}
		return nil
	}))
}

// spawn starts a server, and returns its path.
func (h *hub) spawn(user, server string) string {
	h.e.Helper()
	h.api(http.MethodPost, "/hub/api/users/"+hubEscape(user), nil).want(http.StatusCreated, http.StatusConflict)
	h.api(http.MethodPost, serverAPI(user, server), nil).want(http.StatusCreated, http.StatusAccepted)
	h.awaitServer(user, server, true)
	return strings.TrimSuffix("/user/"+hubEscape(user)+"/"+hubEscape(server), "/")
}

func (h *hub) stop(user, server string) {
	h.e.Helper()
	h.api(http.MethodDelete, serverAPI(user, server), nil).want(http.StatusNoContent, http.StatusAccepted)
	h.awaitServer(user, server, false)
}

// checkRoutes has the Hub compare the listing with its servers, and mend what differs.
func (h *hub) checkRoutes() { h.api(http.MethodPost, "/hub/api/proxy", nil).want(http.StatusOK) }

// wantJupyter checks that each replica, asked once, gives a path to a Jupyter server. The path may begin with a host.
func (e *env) wantJupyter(path string) {
	e.Helper()
	host, path, _ := strings.Cut(path, "/")
	for _, t := range e.traefiks {
		// The Hub would redirect.
		page := must(stack.Fetch(e.Context(), "http://"+t.Web+"/"+path+"/api", host))(e)
		if page.Status != http.StatusOK || !strings.Contains(page.Body, `"version"`) {
			e.Errorf("/%s gave %s", path, page)
		}
	}
}

// logIn fills in the Hub's form as a browser would, and returns the browser.
func (h *hub) logIn(user string) *http.Client {
	browser := &http.Client{Jar: must(cookiejar.New(nil))(h.e), Timeout: time.Minute}
	login := must(url.Parse("http://" + h.e.traefiks[0].Web + "/hub/login?next=/hub/home"))(h.e)
	h.browse(browser, login.RequestURI(), nil)
	form := url.Values{"username": {user}, "password": {"any"}}
	for _, cookie := range browser.Jar.Cookies(login) {
		form.Set(cookie.Name, cookie.Value) // _xsrf
	}
	contains(h.e, h.browse(browser, login.RequestURI(), form), "Start")
	return browser
}

// browse gets a page, or posts a form, and follows redirects to a 200.
func (h *hub) browse(browser *http.Client, path string, form url.Values) string {
	h.e.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	req := must(http.NewRequestWithContext(h.e.Context(), method, "http://"+h.e.traefiks[0].Web+path, strings.NewReader(form.Encode())))(h.e)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := browser.Do(req)
	h.e.ok(err)
	defer func() { _ = resp.Body.Close() }()
	equal(h.e, "status of "+resp.Request.URL.String(), resp.StatusCode, http.StatusOK)
	return resp.Request.URL.EscapedPath() + "\n" + string(must(io.ReadAll(resp.Body))(h.e))
}

// kernel starts a kernel, and returns a function that evaluates code in it, always over the same WebSocket.
func (h *hub) kernel(server string) func(code string) string {
	var kernel struct{ ID string }
	h.api(http.MethodPost, server+"/api/kernels", obj{}).want(http.StatusCreated).decode(&kernel)
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"token " + hubAdminToken}}}
	conn, _, err := websocket.Dial(h.e.Context(), "ws://"+h.e.traefiks[0].Web+server+"/api/kernels/"+kernel.ID+"/channels", options) //nolint:bodyclose // the library closes it
	h.e.ok(err)
	h.e.Cleanup(func() { _ = conn.CloseNow() })
	return func(code string) string {
		ctx, cancel := context.WithTimeout(h.e.Context(), 2*time.Minute)
		defer cancel()
		h.e.ok(wsjson.Write(ctx, conn, obj{
			"channel": "shell", "parent_header": obj{}, "metadata": obj{}, "content": obj{"code": code, "silent": false},
			"header": obj{"msg_id": uniqueName("message"), "msg_type": "execute_request", "version": "5.3", "session": "test"},
		}))
		for {
			var message struct {
				Type    string `json:"msg_type"`
				Content json.RawMessage
			}
			if h.e.ok(wsjson.Read(ctx, conn, &message)); message.Type == "execute_result" {
				return string(message.Content)
			}
		}
	}
}
