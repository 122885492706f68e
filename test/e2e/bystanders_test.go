package e2e

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/liveroute/liveroute/test/stack"
)

// meets says what a client without a certificate meets at a URL, on one replica.
func (e *env) meets(t *stack.Traefik, rawURL string) string {
	u := must(url.Parse(rawURL))(e)
	var shown, demand string
	config := stack.ClientTLS(u.Host)
	config.VerifyConnection = func(s tls.ConnectionState) error {
		shown = s.PeerCertificates[0].Subject.CommonName
		return nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		demand = "demands a certificate"
		return &tls.Certificate{}, nil
	}
	ctx, cancel := context.WithTimeout(e.Context(), time.Minute)
	defer cancel()
	address := map[string]string{"http": t.Web, "https": t.WebSecure}[u.Scheme]
	req := must(http.NewRequestWithContext(ctx, http.MethodGet, u.Scheme+"://"+address+u.Path, nil))(e)
	req.Host = u.Host
	resp, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: config}).RoundTrip(req)
	if err != nil {
		return strings.TrimSpace(shown + " " + cmp.Or(demand, err.Error()))
	}
	_ = resp.Body.Close()
	return strings.Join(strings.Fields(fmt.Sprintln(shown, demand, resp.StatusCode, resp.Header.Get(backendHeader))), " ")
}

// bystanders holds what a client must meet at each of some URLs.
type bystanders map[string]string

func (b bystanders) unharmed(e *env) (err error) {
	for _, t := range e.traefiks {
		for at, want := range b {
			err = errors.Join(err, is("what a client meets at "+at, e.meets(t, at), want))
		}
	}
	return err
}

// clientAuth makes the TLS options mtls, which demand a client certificate.
func (e *env) clientAuth() {
	certificate, _, err := stack.Certificate("clients")
	e.ok(err)
	e.apply(`{apiVersion: v1, kind: Secret, metadata: {name: clients}, stringData: {ca.crt: %q}}
---
{apiVersion: traefik.io/v1alpha1, kind: TLSOption, metadata: {name: mtls},
  spec: {clientAuth: {secretNames: [clients], clientAuthType: RequireAndVerifyClientCert}}}`, certificate)
}

// guardedSites makes a neighbour that demands client certificates, and one with passthrough. It needs theirs.
// A class that confirms by traffic sees the objects of all tests, so no other test may use the hosts below domain.
func (e *env) guardedSites(domain string) bystanders {
	e.clientAuth()
	e.tlsPod("vault", "vault")
	e.service("vault", func(s *corev1.Service) { s.Spec.Ports[0].TargetPort = intstr.FromInt32(8443) })
	e.apply(`{apiVersion: traefik.io/v1alpha1, kind: IngressRouteTCP, metadata: {name: their-vault}, spec: {entryPoints: [websecure], tls: {passthrough: true},
  routes: [{match: 'HostSNI("vault.%[1]s")', services: [{name: vault, port: 80}]}]}}
---
{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: their-bank}, spec: {entryPoints: [websecure],
  tls: {options: {name: mtls}}, routes: [{kind: Rule, match: 'Host("bank.%[1]s")', services: [{name: theirs, port: 80}]}]}}`, domain)
	sites := bystanders{"https://bank." + domain + "/": "default.example demands a certificate", "https://vault." + domain + "/": "vault 200 vault"}
	e.eventually(func() error { return sites.unharmed(e) })
	return sites
}

const (
	httpsListener = `{name: https, protocol: HTTPS, port: 8443, tls: {certificateRefs: [{name: default-certificate}]}, allowedRoutes: {namespaces: {from: All}}}`
	toHTTPS       = `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: to-https}, spec: {parentRefs: [{name: edge, sectionName: web}],
  rules: [{filters: [{type: RequestRedirect, requestRedirect: {scheme: https, statusCode: 301}}]}]}}`
)

var (
	tlsOnWebsecure = []string{"--entrypoints.websecure.http.tls=true"}
	// lowRedirect lets ACME's challenges pass.
	lowRedirect = []string{"--entrypoints.web.http.redirections.entrypoint.to=websecure", "--entrypoints.web.http.redirections.entrypoint.priority=10"}
)

// redirectingGateway gives the Gateway a plain listener that only redirects, and a neighbour's site. It needs theirs.
func (e *env) redirectingGateway() bystanders {
	e.gateway(webListener + "," + httpsListener)
	site := httpRoute("their-site", "example.com", "/")
	site.manifest = strings.Replace(site.manifest, "{name: edge}", "{name: edge, sectionName: https}", 1)
	e.moveIn(neighbour{"to-https", toHTTPS}, site)
	return bystanders{"http://hub.example/login": "301", "http://a.example/app": "301", "https://example.com/login": "default.example 200 theirs"}
}
