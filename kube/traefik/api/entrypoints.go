package api

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// EntryPoint is an entry point as Traefik's API reports it.
type EntryPoint struct {
	Name, Address string
	HTTP          struct {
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
		byName[e.Name] = e
	}
	return byName, nil
}

// OnlyRedirect returns where the named entry points redirect to if all of them
// do, for a router of the given priority, and otherwise nothing.
func (all EntryPoints) OnlyRedirect(priority int, names ...string) (to string) {
	for _, name := range names {
		redirect := all[name].HTTP.Redirections.EntryPoint
		if to = redirect.To; to == "" || redirect.Priority < int64(priority) {
			return ""
		}
	}
	return to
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

// AddressOn returns the host:port of the entry point on one replica.
func (e EntryPoint) AddressOn(r probe.Replica) (string, error) {
	address, _, _ := strings.Cut(e.Address, "/")
	ip, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", fmt.Errorf("has the odd address %q", e.Address)
	}
	if ip == "" || net.ParseIP(ip).IsUnspecified() {
		ip = r.IP
	}
	return net.JoinHostPort(ip, port), nil
}
