package probe

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

// Dialer waits long for a network on which another port of the same pod answers, but
// not so long that a port behind a NetworkPolicy uses up a request's time.
var Dialer = &net.Dialer{Timeout: 500 * time.Millisecond}

// The failures that asking again soon will not mend.
var (
	ErrSilent            = Undecided(errors.New("does not answer"))
	ErrClientCertificate = errors.New("demands a client certificate")
	ErrHandshake         = errors.New("refuses the TLS handshake")
)

// NoConnection reports whether a failure came before the port could take a connection.
func NoConnection(err error) bool {
	var op *net.OpError
	return errors.As(err, &op) && op.Op == "dial"
}

func isAlert(err error) bool {
	var op *net.OpError
	return errors.As(err, &op) && op.Op == "remote error"
}

// Port is a port on which one replica takes requests.
type Port struct {
	// Name is what the proxy calls it, and Kind its word for such ports if that is not "entry point".
	Name, Kind string
	Address    string
	TLS        bool
}

func (p Port) String() string { return fmt.Sprintf("%s %q", cmp.Or(p.Kind, "entry point"), p.Name) }

// Answer is the head of a response.
type Answer struct {
	Status int
	Header http.Header
	TLS    *tls.ConnectionState
	// Excuse is the start of the body of a 503.
	Excuse string
}

// transport makes a client's connections to one port, for one host.
type transport struct {
	http.Transport
	// demanded is set once it has been asked for a certificate.
	demanded *atomic.Bool
}

func newTransport(host string) *transport {
	config, demanded := clientTLS(host)
	return &transport{http.Transport{DisableKeepAlives: true, ForceAttemptHTTP2: true, DialContext: Dialer.DialContext, TLSClientConfig: config}, demanded}
}

// connections keeps some open for a moment. A proxy gives the requests on those its newest routes too.
type connections struct{ transports sync.Map }

// to returns a transport that keeps none if c is nil.
func (c *connections) to(port Port, host string) *transport {
	if !port.TLS {
		host = "" // a plain connection is for any
	}
	t := newTransport(host)
	if c == nil {
		return t
	}
	t.DisableKeepAlives, t.MaxIdleConnsPerHost, t.IdleConnTimeout = false, 2*pollsAtOnce, 100*time.Millisecond
	kept, _ := c.transports.LoadOrStore([2]any{port, host}, t)
	return kept.(*transport)
}

// shortBody is worth reading to its end, so that its connection can be kept.
const shortBody = 1 << 10

// get sends a GET for a path and query.
func (v *Visit) get(ctx context.Context, target string) (Answer, error) {
	scheme, host, t := "http://", v.Host, v.shared.to(v.Port, cmp.Or(v.ServerName, v.Host))
	if v.TLS {
		scheme = "https://"
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+v.Address+target, nil)
	if err != nil {
		return Answer{}, err
	}
	host = cmp.Or(host, req.URL.Hostname()) // without the pod's port, which no client names and a redirect would correct
	if req.Host = host; net.ParseIP(host) != nil && net.ParseIP(host).To4() == nil {
		req.Host = "[" + host + "]"
	}
	req.Header.Set("User-Agent", "liveroute-probe")
	// This accepts no more than */* does, but a proxy counts the request apart, so that it is not taken for a route's activity.
	req.Header.Set("Accept", "*/*, text/event-stream")
	if v.Cookie != "" {
		req.Header.Set("Cookie", v.Cookie)
	}
	if v.Offloaded {
		req.Header.Set("X-Forwarded-Proto", "https")
	}
	resp, err := t.RoundTrip(req)
	switch {
	case err != nil && t.demanded.Load():
		return Answer{}, ErrClientCertificate
	case isAlert(err):
		return Answer{}, fmt.Errorf("%w for %q (%w); see its TLS options, of which sniStrict needs a certificate for that name", ErrHandshake, t.TLSClientConfig.ServerName, err)
	case err != nil:
		return Answer{}, Unreachable(err)
	}
	defer func() { _ = resp.Body.Close() }()
	answer := Answer{Status: resp.StatusCode, Header: resp.Header, TLS: resp.TLS}
	if resp.StatusCode == http.StatusServiceUnavailable {
		excuse, _ := io.ReadAll(io.LimitReader(resp.Body, shortBody))
		answer.Excuse = string(excuse)
	} else if !t.DisableKeepAlives && resp.ContentLength > 0 && resp.ContentLength <= shortBody {
		_, _ = io.Copy(io.Discard, resp.Body)
	}
	return answer, nil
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
	return Undecided(fmt.Errorf("cannot be reached: %w", err))
}

func dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := Dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, Unreachable(err)
	}
	return conn, nil
}
