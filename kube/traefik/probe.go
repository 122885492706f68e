package traefik

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/trial"
)

// ProbeHeader is set, to the revision, on the responses of a route with a probe.
const ProbeHeader = trial.ProbeHeader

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
			if err != nil {
				return fmt.Errorf("failed the probe on entry point %q: it %w", name, err)
			}
			if err := trial.JudgeProbe(ask.Answer(resp), want.Probe.Revision); err != nil {
				return err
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
	address, err := e.AddressOn(r)
	if err != nil {
		return Answer{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, trial.ProbeTime)
	defer cancel()
	answer, err := ask.Door{Address: address, TLS: useTLS}.Get(ctx, host, path)
	return Answer(answer), err
}

// AddressOn returns the host:port of the entry point on one replica.
func (e EntryPoint) AddressOn(r Replica) (string, error) {
	api, err := url.Parse(r.API)
	if err != nil {
		return "", errors.New("has a broken URL")
	}
	address, _, _ := strings.Cut(e.Address, "/")
	ip, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", fmt.Errorf("has the odd address %q", e.Address)
	}
	if ip == "" || net.ParseIP(ip).IsUnspecified() {
		ip = api.Hostname()
	}
	return net.JoinHostPort(ip, port), nil
}
