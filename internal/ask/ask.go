// Package ask sends a request or a TLS handshake to one port of one replica, as a
// client would. Its errors are words to follow the name of what was asked.
package ask

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"
)

// Dialer waits long for a network on which another port of the same pod answers, but
// not so long that a port behind a NetworkPolicy uses up a request's time.
var Dialer = &net.Dialer{Timeout: 500 * time.Millisecond}

// The failures that asking again soon will not mend.
var (
	ErrSilent            = errors.New("does not answer")
	ErrClientCertificate = errors.New("demands a client certificate")
)

// Door is a port on which one replica takes requests.
type Door struct {
	// Name is what the proxy calls it, and Kind its word for such ports if that is not "entry point".
	Name, Kind string
	Address    string
	TLS        bool
}

func (d Door) String() string { return fmt.Sprintf("%s %q", cmp.Or(d.Kind, "entry point"), d.Name) }

// Answer is the head of a response.
type Answer struct {
	Status int
	Header http.Header
	TLS    *tls.ConnectionState
}

// Get sends a GET for a path and query on a new connection. host may be empty.
func (d Door) Get(ctx context.Context, host, target string) (Answer, error) {
	scheme := "http://"
	if d.TLS {
		scheme = "https://"
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+d.Address+target, nil)
	if err != nil {
		return Answer{}, err
	}
	if req.Host = cmp.Or(host, req.Host); net.ParseIP(host) != nil && net.ParseIP(host).To4() == nil {
		req.Host = "[" + host + "]"
	}
	req.Header.Set("User-Agent", "liveroute-probe")
	// This accepts no more than */* does, but Traefik counts the request apart, so that it is not taken for a route's activity.
	req.Header.Set("Accept", "*/*, text/event-stream")
	config, demanded := clientTLS(host)
	config.NextProtos = []string{"http/1.1"} // a proxy may take a connection without it for another protocol
	resp, err := (&http.Transport{DisableKeepAlives: true, DialContext: Dialer.DialContext, TLSClientConfig: config}).RoundTrip(req)
	if err != nil && demanded.Load() {
		return Answer{}, ErrClientCertificate
	}
	if err != nil {
		return Answer{}, Unreachable(err)
	}
	_ = resp.Body.Close()
	return Answer{Status: resp.StatusCode, Header: resp.Header, TLS: resp.TLS}, nil
}

// clientTLS returns the settings of a client without a certificate, and where it notes being asked for one.
func clientTLS(serverName string) (*tls.Config, *atomic.Bool) {
	demanded := new(atomic.Bool)
	return &tls.Config{
		ServerName:         serverName,
		InsecureSkipVerify: true, //nolint:gosec // The route is on trial, not the certificate, and nothing secret is sent.
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			demanded.Store(true)
			return &tls.Certificate{}, nil
		},
	}, demanded
}

// Unreachable puts a client's error in words. It drops the URL, which may hold a password.
func Unreachable(err error) error {
	var urlErr *url.Error
	if errors.As(err, &urlErr) {
		err = urlErr.Err
	}
	if timeout := net.Error(nil); errors.As(err, &timeout) && timeout.Timeout() {
		return ErrSilent
	}
	return fmt.Errorf("cannot be reached: %w", err)
}

func dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := Dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, Unreachable(err)
	}
	return conn, nil
}
