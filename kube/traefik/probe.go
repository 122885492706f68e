package traefik

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// ProbeHeader is set, to the revision, on the responses of a route with a probe.
const ProbeHeader = "X-Liveroute-Revision"

const probeTimeout = 5 * time.Second

// Probe is a real request that a route's own backend must answer.
type Probe struct {
	Path     string
	Revision string
}

// probe sends the request through each entry point that does not redirect.
func probe(ctx context.Context, r Replica, want Router, routers []LiveRouter, entryPoints map[string]EntryPoint) error {
	for _, have := range routers {
		for _, name := range have.Using {
			e := entryPoints[name]
			if e.redirectsTo(want.Priority) != "" {
				continue
			}
			resp, err := e.Fetch(ctx, r, have.TLS != nil, want.Host, want.Probe.Path)
			switch {
			case err != nil:
				return fmt.Errorf("failed the probe on entry point %q: it %w", name, err)
			case resp.Header.Get(ProbeHeader) != want.Probe.Revision:
				return fmt.Errorf("answered the probe with %d from another router, or from a middleware before the backend", resp.Status)
			case resp.Status >= http.StatusInternalServerError: // Traefik's own errors carry the header too
				return fmt.Errorf("answered the probe with %d: the backend is not up", resp.Status)
			}
		}
	}
	return nil
}

// Answer is the head of a response that came through an entry point.
type Answer struct {
	Status int
	Header http.Header
	TLS    *tls.ConnectionState
}

// Fetch sends a GET to the entry point on one replica.
func (e EntryPoint) Fetch(ctx context.Context, r Replica, useTLS bool, host, path string) (Answer, error) {
	api, err := url.Parse(r.API)
	if err != nil {
		return Answer{}, errors.New("has a broken URL")
	}
	address, _, _ := strings.Cut(e.Address, "/")
	ip, port, err := net.SplitHostPort(address)
	if err != nil {
		return Answer{}, fmt.Errorf("has the odd address %q", e.Address)
	}
	if ip == "" || net.ParseIP(ip).IsUnspecified() {
		ip = api.Hostname()
	}
	scheme := "http://"
	if useTLS {
		scheme = "https://"
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+net.JoinHostPort(ip, port)+path, nil)
	if err != nil {
		return Answer{}, err
	}
	req.Host = cmp.Or(host, req.Host)
	req.Header.Set("User-Agent", "liveroute-probe")
	transport := &http.Transport{
		DisableKeepAlives: true,
		//nolint:gosec // The route is on trial, not the certificate, and nothing secret is sent.
		TLSClientConfig: &tls.Config{ServerName: host, InsecureSkipVerify: true},
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return Answer{}, unreachable(err)
	}
	_ = resp.Body.Close()
	return Answer{Status: resp.StatusCode, Header: resp.Header, TLS: resp.TLS}, nil
}
