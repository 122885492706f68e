package e2e

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// edge is a load balancer in front of a test's one Traefik replica, and a client on the outside of that.
type edge struct {
	*env
	balancer
	ip          string
	certificate tls.Certificate // the client's, and that of every host under example.org
}

// balancer says how a load balancer differs from the one that Traefik's chart asks for.
type balancer struct {
	// http and https are its ports, if not 80 and 443.
	http, https int
	// endsTLS has it speak plain HTTP to the entry point web, for both.
	endsTLS       bool
	proxyProtocol bool
}

// newEdge starts the replica too, which so has all that the namespace holds by now.
func (e *env) newEdge(b balancer, flags ...string) *edge {
	certificate, key, err := stack.Certificate("*.example.org")
	e.ok(err)
	b.http, b.https = cmp.Or(b.http, 80), cmp.Or(b.https, 443)
	g := &edge{env: e, balancer: b, ip: sandbox.NewIP(), certificate: must(tls.X509KeyPair(certificate, key))(e)}
	e.apply(`{apiVersion: v1, kind: Secret, metadata: {name: site}, stringData: {tls.crt: %[1]q, tls.key: %[2]q, tls.ca: %[1]q}}`, certificate, key)
	e.patch(stack.TraefikResource("tlsstores"), "default", obj{"spec": obj{"certificates": []obj{{"secretName": "site"}}}})

	// Its TLS options may let no client in, so a route on another entry point tells that it has read the cluster.
	e.apply(`{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: loaded},
  spec: {entryPoints: [tcp], routes: [{kind: Rule, match: Path("/loaded"), services: [{kind: TraefikService, name: ping@internal}]}]}}`)
	annotations, replica := "{}", must(stack.StartTraefik(e.Context(), e.line, e.cluster.Kubeconfig, []string{e.ns}, flags...))(e)
	e.own(replica.Process)
	e.traefiks = []*stack.Traefik{replica}
	e.publishReplicas(replica)
	g.forward(b.http, replica.Web)
	if b.endsTLS {
		annotations = "{service.beta.kubernetes.io/aws-load-balancer-ssl-cert: site}"
		g.offload(b.https, replica.Web)
		must(e.cluster.Kubectl(e.Context(), "", "-n", e.ns, "patch", "endpointslice", "traefik", "--type=json", "-p", `[{"op": "replace", "path": "/ports/1/port", "value": 8000}]`))(e)
	} else {
		g.forward(b.https, replica.WebSecure)
	}
	e.apply(`{apiVersion: v1, kind: Service, metadata: {name: traefik, annotations: %s}, spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false,
  ports: [{name: web, port: %d, targetPort: web}, {name: websecure, port: %d, targetPort: websecure}]}}`, annotations, b.http, b.https)
	must(e.cluster.Kubectl(e.Context(), "", "-n", e.ns, "patch", "service", "traefik", "--subresource=status", "-p", `{"status": {"loadBalancer": {"ingress": [{"ip": "`+g.ip+`"}]}}}`))(e)
	e.eventually(func() error {
		page, err := stack.Fetch(e.Context(), "http://"+replica.TCP+"/loaded", "")
		return cmp.Or(err, is("the status", page.Status, http.StatusOK))
	})
	return g
}

func (g *edge) listen(port int) net.Listener {
	listener := must(stack.Listen(net.JoinHostPort(g.ip, strconv.Itoa(port))))(g)
	g.Cleanup(func() { _ = listener.Close() })
	return listener
}

// dial comes from the load balancer's own address, which the function's requests do not.
func (g *edge) dial(ctx context.Context, network, address string) (net.Conn, error) {
	return (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(g.ip)}}).DialContext(ctx, network, address)
}

func (g *edge) forward(port int, to string) {
	listener := g.listen(port)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go func() {
				defer func() { _ = client.Close() }()
				server, err := g.dial(g.Context(), "tcp", to)
				if err != nil {
					return
				}
				if g.proxyProtocol {
					_, _ = fmt.Fprintf(server, "PROXY TCP4 %[1]s %[1]s 40000 %d\r\n", g.ip, port)
				}
				go func() {
					_, _ = io.Copy(server, client)
					_ = server.Close()
				}()
				_, _ = io.Copy(client, server)
			}()
		}
	}()
}

func (g *edge) offload(port int, to string) {
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: &httputil.ReverseProxy{
		Transport: &http.Transport{DialContext: g.dial, DisableKeepAlives: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: to})
			r.SetXForwarded()
			r.Out.Host = r.In.Host
		},
	}}
	listener := tls.NewListener(g.listen(port), &tls.Config{Certificates: []tls.Certificate{g.certificate}})
	go func() { _ = server.Serve(listener) }()
}

// open follows a URL as a browser does whose user has every credential, and returns the backend that it arrives at.
func (g *edge) open(address string) (string, error) {
	if strings.HasPrefix(address, "tls://") {
		address = "https" + strings.TrimPrefix(address, "tls")
	}
	req := must(http.NewRequestWithContext(g.Context(), http.MethodGet, address, nil))(g)
	req.SetBasicAuth("ada", "secret")
	client := &http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{
		DisableKeepAlives: true, ForceAttemptHTTP2: true,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true, Certificates: []tls.Certificate{g.certificate}},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			_, port, _ := net.SplitHostPort(address)
			return g.dial(ctx, network, net.JoinHostPort(g.ip, port))
		},
	}}
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	return resp.Header.Get(backendHeader), is("the status at "+resp.Request.URL.String(), resp.StatusCode, http.StatusOK)
}
