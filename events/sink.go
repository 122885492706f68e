package events

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/cloudevents/sdk-go/v2/event"
)

// ErrUndelivered is in the error of an event that the sink did not take.
var ErrUndelivered = errors.New("the sink did not take the event")

// ErrUnanswered is in the error too if the sink had the whole event, but gave no answer in time.
// A synchronous broker does that while one of its subscribers is dead or slow.
var ErrUnanswered = errors.New("it gave no answer in time")

// Sink is where events go, usually a Broker.
type Sink struct {
	url       string
	tokenFile string
	client    *http.Client
}

// NewSink returns the sink at a URL. caCerts, in PEM, are trusted besides the
// system's. While tokenFile exists, the first token in it is sent as a bearer token.
func NewSink(sinkURL, caCerts, tokenFile string) (*Sink, error) {
	if u, err := url.Parse(sinkURL); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("the sink is not an http or https URL")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 32
	if strings.TrimSpace(caCerts) != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM([]byte(caCerts)) {
			return nil, errors.New("the sink's CA certificates are not PEM")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	// Following a redirect would turn the POST into a GET, and lose the event.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Sink{url: sinkURL, tokenFile: tokenFile, client: &http.Client{Transport: transport, CheckRedirect: stay}}, nil
}

// Send delivers an event once. Retrying is left to whoever made the request.
func (s *Sink) Send(ctx context.Context, e event.Event) error { return s.SendFor(ctx, Cause{}, e) }

// SendFor is Send for the outcome of a request, with the headers that Cause.Header gives.
func (s *Sink) SendFor(ctx context.Context, cause Cause, e event.Event) error {
	var written atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(info httptrace.WroteRequestInfo) { written.Store(info.Err == nil) }})
	err := s.send(traced, cause, e)
	if errors.Is(err, context.DeadlineExceeded) && written.Load() {
		err = ErrUnanswered
	}
	if err != nil {
		return fmt.Errorf("%w %s: %w", ErrUndelivered, e.Type(), err)
	}
	return nil
}

// Reach asks the sink for its options, which delivers nothing. It fails if the sink is down.
func (s *Sink) Reach(ctx context.Context) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodOptions, s.url, nil)
	if err != nil {
		return err
	}
	return s.do(req, func(status int) bool { return status < http.StatusBadGateway })
}

func (s *Sink) send(ctx context.Context, cause Cause, e event.Event) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(e.Data()))
	if err != nil {
		return err
	}
	if req.Header, err = cause.Header(e); err != nil {
		return err
	}
	if parent := Extension(e, TraceParent); parent != "" {
		req.Header.Set(TraceParent, escape(parent))
	}
	// Knative rotates the token, so it is read for each event.
	if tokens, err := TokensInFile(s.tokenFile); len(tokens) > 0 {
		req.Header.Set("Authorization", "Bearer "+tokens[0])
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.do(req, func(status int) bool { return status/100 == 2 })
}

func (s *Sink) do(req *http.Request, good func(status int) bool) error {
	resp, err := s.client.Do(req)
	if err != nil {
		return errors.Unwrap(err) // without the URL, which may hold a token
	}
	defer func() { _ = resp.Body.Close() }()
	_, _ = io.Copy(io.Discard, io.LimitReader(resp.Body, 64<<10))
	if !good(resp.StatusCode) {
		return fmt.Errorf("it answered %d", resp.StatusCode)
	}
	return nil
}
