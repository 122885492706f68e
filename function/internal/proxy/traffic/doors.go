package traffic

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/replicas"
)

// DoorsOf returns the named doors of a replica.
func DoorsOf(pod replicas.Pod, names []string) (doors []ask.Door, err error) {
	for _, name := range names {
		port := pod.Ports[name]
		if port == 0 {
			return nil, fmt.Errorf("has no port named %q behind its Service; give that entry point's port in LIVEROUTE_ENTRYPOINT_PORTS", name)
		}
		doors = append(doors, ask.Door{Name: name, Address: net.JoinHostPort(pod.IP, strconv.Itoa(port))})
	}
	return doors, nil
}

// withSchemes returns the doors with the scheme in which each has the revision. It leaves out those that send a client on to HTTPS.
func (c *Confirmer) withSchemes(ctx context.Context, proof Proof, doors []ask.Door, client proxy.Client, thorough bool) (serving []ask.Door, err error) {
	for _, door := range doors {
		schemes := []bool{client.HTTPS, !client.HTTPS}
		if last, known := c.lastTLS.Load(door.Name); proof.OnlyTLS {
			schemes = []bool{true}
		} else if known && !thorough {
			schemes = []bool{last.(bool)}
		}
		var faults []error
		for _, door.TLS = range schemes {
			if err = proof.Loaded(ctx, &Visit{Door: door, Host: client.Host}); err == nil {
				if serving = append(serving, door); !proof.OnlyTLS {
					c.lastTLS.Store(door.Name, door.TLS)
				}
				break
			}
			if faults = append(faults, err); errors.Is(err, ask.ErrSilent) || replicas.IsBlocked(err) {
				return nil, err
			}
		}
		switch all := errors.Join(faults...); {
		case err == nil || redirectsToHTTPS(faults):
		case errors.Is(all, ask.ErrClientCertificate):
			return nil, fmt.Errorf("has the entry point %q, which %w", door.Name, ask.ErrClientCertificate)
		default:
			return nil, mostTelling(faults)
		}
	}
	if len(serving) == 0 {
		return nil, OnlyRedirects(doors[0].Name)
	}
	return serving, nil
}

// OnlyRedirects is the fault of a route whose entry point sends every client on to HTTPS.
func OnlyRedirects(entryPoint string) error {
	return fmt.Errorf("only redirects on entry point %q; add the one for HTTPS to the class's entry points", entryPoint)
}

func redirectsToHTTPS(faults []error) bool {
	for _, fault := range faults {
		var astray Astray
		if errors.As(fault, &astray) && astray.TLS == nil {
			return RedirectsToHTTPS(astray.Answer, astray.Target)
		}
	}
	return false
}

// RedirectsToHTTPS reports whether an answer sends the client to the same target by HTTPS.
func RedirectsToHTTPS(answer ask.Answer, target string) bool {
	location := answer.Header.Get("Location")
	return strings.HasPrefix(location, "https://") && strings.HasSuffix(location, target)
}

// mostTelling passes over the 404 of a scheme that the door does not serve.
func mostTelling(faults []error) error {
	for _, fault := range faults {
		if astray := (Astray{}); !errors.As(fault, &astray) || astray.Status != http.StatusNotFound {
			return fault
		}
	}
	return faults[0]
}
