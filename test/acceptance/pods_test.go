package acceptance

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// pod is a user's pod, which answers with its name. Its client makes requests from inside it.
type pod struct {
	name, ip string
	client   *http.Client
}

const podManifest = `{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, labels: {app: %[1]s}}, spec: {terminationGracePeriodSeconds: 1, restartPolicy: Never,
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
  containers: [{name: puppet, image: %[2]q, args: [%[1]s], readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1},
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}`

func (s *site) startPod(name string) *pod {
	s.Helper()
	s.apply(s.users, podManifest, name, s.puppetImage)
	s.kubectl("-n", s.users, "wait", "--for=condition=Ready", "pod/"+name, "--timeout="+patience.String())
	proxy := &url.URL{Scheme: "http", Host: must(kube.Forward(s.ctx, s.config, s.users, name, 3128))(s)}
	transport := &http.Transport{Proxy: http.ProxyURL(proxy), MaxIdleConnsPerHost: 16}
	return &pod{name, s.get(s.users, "pod/"+name, "{.status.podIP}"), &http.Client{Transport: transport, Timeout: time.Minute}}
}

func (p *pod) route(path string) route.Route {
	return route.Route{Path: path, Target: "http://" + net.JoinHostPort(p.ip, "8080")}
}

// unreachable is the status with which a pod says that it could not connect.
const unreachable = 599

// call makes one request, and returns its status and body as "200 text", or "redirect /path" for one that the client does not follow.
// headers are names and values in turn.
func (p *pod) call(ctx context.Context, method, url, body string, headers ...string) string {
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := p.client.Do(req)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = resp.Body.Close() }()
	text, _ := io.ReadAll(resp.Body)
	if to, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 {
		return "redirect " + to.EscapedPath()
	}
	return fmt.Sprint(resp.StatusCode, " ", strings.TrimSpace(string(text)))
}

func (s *site) fetch(url string) string { return s.hub.call(s.ctx, http.MethodGet, url, "") }

// serves asks for a path once, as a client would. It never waits: that is the promise.
func (s *site) serves(path string, p *pod) error {
	return is("the answer for "+path, s.fetch(s.front()+path), "200 "+p.name)
}

// add adds a route through Knative's ingress, and checks the first request for it.
func (s *site) add(path string, p *pod) error {
	if _, err := s.api.Add(s.ctx, p.route(path)); err != nil {
		return fmt.Errorf("adding %s: %w", path, err)
	}
	return s.serves(path, p)
}
