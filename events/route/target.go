package route

import (
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Target is a parsed scheme://host[:port][/path]. It has either an IP or a Name.
type Target struct {
	Scheme string
	IP     netip.Addr
	Name   string
	Port   int
	Path   string // in normal form, or empty
}

// LoopbackError is the cause of a Problem whose target is the caller's own machine.
type LoopbackError struct{ Host string }

func (e LoopbackError) Error() string {
	return e.Host + " is a loopback or unspecified address, which Traefik cannot reach"
}

// ParseTarget reads the target of a route with the given protocol.
// Errors name it as field, and never repeat it whole: it may hold a password.
func ParseTarget(field, text string, protocol Protocol) (Target, error) {
	schemes := []string{"http", "https", "h2c"}
	if protocol != HTTP {
		schemes = []string{"tcp", "tls", "https"}
	}
	scheme, rest, found := strings.Cut(text, "://")
	if !found {
		scheme, rest = schemes[0], text
	}
	t := Target{Scheme: strings.ToLower(scheme)}
	if !slices.Contains(schemes, t.Scheme) {
		return t, Invalid.Errorf("%s has an unknown scheme; protocol %s takes %s", field, protocol, strings.Join(schemes, ", "))
	}
	authority, path, _ := strings.Cut(rest, "/")
	switch {
	case strings.Contains(authority, "@"):
		return t, Invalid.Errorf("%s must not hold a user name or password", field)
	case strings.ContainsAny(rest, "?#"):
		return t, Invalid.Errorf("%s must not hold a query or fragment", field)
	case path != "" && protocol != HTTP:
		return t, Invalid.Errorf("%s must not hold a path with protocol %s", field, protocol)
	}
	if err := t.parseAuthority(field, authority); err != nil {
		return t, err
	}
	path, err := NormalPath(field+"'s path", "/"+path)
	if path != "/" {
		t.Path = path
	}
	return t, err
}

func (t *Target) parseAuthority(field, authority string) error {
	if strings.Count(authority, ":") > 1 && !strings.HasPrefix(authority, "[") {
		return Invalid.Errorf("%s has an IPv6 address without brackets; write it as [2001:db8::7]:8888", field)
	}
	u, err := url.Parse("//" + authority)
	if err != nil || u.Hostname() == "" {
		return Invalid.Errorf("%s must be scheme://host[:port][/path]", field)
	}
	switch {
	case u.Port() != "":
		if t.Port, err = strconv.Atoi(u.Port()); err != nil || !validPort(t.Port) {
			return Invalid.Errorf("%s's port must be from 1 to 65535", field)
		}
	case strings.HasSuffix(authority, ":") || t.Scheme == "tcp" || t.Scheme == "tls":
		return Invalid.Errorf("%s needs a port", field)
	case t.Scheme == "https":
		t.Port = 443
	default:
		t.Port = 80
	}
	if ip, err := netip.ParseAddr(u.Hostname()); err == nil {
		t.IP = ip.Unmap()
		return checkAddress(field, t.IP)
	}
	if t.Name, err = NormalHost(field+"'s host", u.Hostname()); err != nil {
		return err
	}
	last := t.Name[strings.LastIndex(t.Name, ".")+1:]
	if last == "localhost" {
		return Invalid.Errorf("%s: %w", field, LoopbackError{t.Name})
	}
	if strings.Trim(last, "0123456789") == "" {
		return Invalid.Errorf("%s's host %s is neither an IP address nor a name", field, Quote(t.Name))
	}
	return nil
}

// checkAddress refuses what Kubernetes would refuse in Endpoints, before anything is written.
func checkAddress(field string, ip netip.Addr) error {
	switch {
	case ip.IsLoopback() || ip.IsUnspecified():
		return Invalid.Errorf("%s: %w", field, LoopbackError{ip.WithZone("").String()})
	case ip.Zone() != "" || !ip.IsGlobalUnicast():
		return Invalid.Errorf("%s: %s is a link-local, multicast or broadcast address", field, ip.WithZone(""))
	}
	return nil
}

func validPort(port int) bool { return port >= 1 && port <= 65535 }
