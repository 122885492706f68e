package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// EntryPoint is an entry point as Traefik's API reports it.
type EntryPoint struct {
	Name, Address    string
	ForwardedHeaders struct {
		Insecure   bool
		TrustedIPs []string
	}
	// Steps are its middlewares, with each chain's in its place.
	Steps []Middleware `json:"-"`
	HTTP  struct {
		Middlewares []string
		TLS         *TLS
		// EncodedCharacters is nil if the entry point does not say which escapes it allows.
		EncodedCharacters map[string]bool
		Redirections      struct {
			EntryPoint struct {
				To       string
				Priority int64
			}
		}
	}
}

// EntryPoints holds a replica's by name.
type EntryPoints map[string]EntryPoint

// EntryPoints returns a replica's entry points.
func (c *Client) EntryPoints(ctx context.Context, r probe.Replica) (EntryPoints, error) {
	var list []EntryPoint
	if err := c.list(ctx, r, "entrypoints", "", &list); err != nil {
		return nil, err
	}
	byName := EntryPoints{}
	for _, e := range list {
		var err error
		if e.Steps, err = c.middlewares(ctx, r, "", e.HTTP.Middlewares, 0); err != nil {
			return nil, err
		}
		byName[e.Name] = e
	}
	return byName, nil
}

// Middleware is a middleware as Traefik's API reports it.
type Middleware struct {
	// Type is in lower case. It is empty for one that the replica lacks.
	Name, Type     string
	Chain          struct{ Middlewares []string }
	RedirectScheme struct{ Scheme string }
}

// middlewares reads some by name. Those that name no provider are of the one that refers to them.
func (c *Client) middlewares(ctx context.Context, r probe.Replica, provider string, names []string, depth int) (all []Middleware, _ error) {
	const deepest = 8 // chains may form a cycle
	for _, name := range names {
		if !strings.Contains(name, "@") {
			name += "@" + provider
		}
		m := Middleware{Name: name}
		if _, err := c.get(ctx, r, "http/middlewares/"+url.PathEscape(name), &m); err != nil && !errors.Is(err, errAbsent) {
			return nil, err
		}
		if m.Type != "chain" || depth == deepest {
			all = append(all, m)
			continue
		}
		_, own, _ := strings.Cut(name, "@")
		links, err := c.middlewares(ctx, r, own, m.Chain.Middlewares, depth+1)
		if err != nil {
			return nil, err
		}
		all = append(all, links...)
	}
	return all, nil
}

// TLS returns what the named entry points give a router. It is nil if they name
// no options and no resolver, so that a router has nothing to lose.
func (all EntryPoints) TLS(names []string) *record.EntryPointTLS {
	found := record.EntryPointTLS{Everywhere: true}
	for _, name := range slices.Sorted(slices.Values(names)) {
		tls := all[name].HTTP.TLS
		if tls == nil {
			found.Everywhere = false
			continue
		}
		found.CertResolver = cmp.Or(found.CertResolver, tls.CertResolver)
		if tls.Options != "" && tls.Options != "default" && !slices.Contains(found.Options, tls.Options) {
			found.Options = append(found.Options, tls.Options)
		}
	}
	if found.Options == nil && found.CertResolver == "" {
		return nil
	}
	return &found
}

// AddressOn returns the host:port of the entry point on one replica. mapped, if set, takes the place of its own port.
func (e EntryPoint) AddressOn(r probe.Replica, mapped int) (string, error) {
	address, _, _ := strings.Cut(e.Address, "/")
	ip, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", fmt.Errorf("has the odd address %q", e.Address)
	}
	if ip == "" || net.ParseIP(ip).IsUnspecified() {
		ip = r.IP
	}
	if mapped != 0 {
		port = strconv.Itoa(mapped)
	}
	return net.JoinHostPort(ip, port), nil
}
