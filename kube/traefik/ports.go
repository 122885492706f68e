package traefik

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"

	"github.com/liveroute/liveroute/kube/probe"
)

// portsOf returns the named ports of a replica.
func portsOf(pod probe.Replica, names []string) (ports []probe.Port, err error) {
	if len(names) == 0 {
		return nil, errors.New("was not asked, since the route is on no entry point")
	}
	for _, name := range names {
		port := pod.Ports[name]
		if port == 0 {
			return nil, fmt.Errorf("has no port named %q behind its Service; give that entry point's port in LIVEROUTE_ENTRYPOINT_PORTS", name)
		}
		ports = append(ports, probe.Port{Name: name, Address: net.JoinHostPort(pod.IP, strconv.Itoa(port))})
	}
	return ports, nil
}

// withSchemes returns the ports with the scheme in which each has the revision. It leaves out those that send a client on to HTTPS.
func (p *byTraffic) withSchemes(ctx context.Context, x questions, ports []probe.Port, client probe.Client, thorough bool) (serving []probe.Port, err error) {
	for _, port := range ports {
		schemes := []bool{client.HTTPS, !client.HTTPS}
		if last, known := p.lastTLS.Get(port.Name); x.config.TLS != nil {
			schemes = []bool{true}
		} else if known && !thorough {
			schemes = []bool{last}
		}
		var faults []error
		for _, port.TLS = range schemes {
			v := x.Visit(port, client.Host)
			v.Offloaded = client.HTTPS && !port.TLS
			if err = x.loaded(ctx, v); err == nil {
				if serving = append(serving, port); x.config.TLS == nil {
					p.lastTLS.Set(port.Name, port.TLS, learnedFor)
				}
				break
			}
			if faults = append(faults, err); errors.Is(err, probe.ErrSilent) || probe.IsBlocked(err) {
				return nil, err
			}
		}
		switch all := errors.Join(faults...); {
		case err == nil || redirectsToHTTPS(faults):
		case errors.Is(all, probe.ErrClientCertificate):
			return nil, fmt.Errorf("has the entry point %q, which %w", port.Name, probe.ErrClientCertificate)
		default:
			return nil, mostTelling(faults)
		}
	}
	return serving, nil
}

func redirectsToHTTPS(faults []error) bool {
	for _, fault := range faults {
		var astray probe.Astray
		if errors.As(fault, &astray) && astray.TLS == nil {
			return isRedirectToHTTPS(astray.Answer, astray.Target)
		}
	}
	return false
}

// mostTelling passes over the 404 of a scheme that the port does not serve.
func mostTelling(faults []error) error {
	for _, fault := range faults {
		if astray := (probe.Astray{}); !errors.As(fault, &astray) || astray.Status != http.StatusNotFound {
			return fault
		}
	}
	return faults[0]
}
