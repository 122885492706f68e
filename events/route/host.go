package route

import (
	"regexp"
	"strings"

	"golang.org/x/net/idna"
)

const maxHost = 253

var (
	// Underscores and hyphens anywhere are let through: real host names have them.
	hostProfile = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	hostPattern = regexp.MustCompile(`^[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)
)

// NormalHost returns a host name in normal form: lower case, punycode, no final
// dot. The empty name stays empty. Errors name the host as field.
func NormalHost(field, host string) (string, error) {
	host = strings.TrimSpace(host)
	switch {
	case host == "":
		return "", nil
	case len(host) > 4*maxHost:
		return "", Invalid.Errorf("%s is longer than %d characters", field, maxHost)
	case strings.ContainsAny(host, ":/@"):
		return "", Invalid.Errorf("%s must be a bare name, with no scheme, port or path", field)
	case strings.Contains(host, "*"):
		return "", Invalid.Errorf("%s %s is a wildcard; name one host", field, Quote(host))
	}
	ascii, err := hostProfile.ToASCII(host)
	ascii = strings.TrimSuffix(ascii, ".")
	if err != nil || len(ascii) > maxHost || !hostPattern.MatchString(ascii) {
		return "", Invalid.Errorf("%s %s is not a valid host name", field, Quote(host))
	}
	// Some broken input maps to a name that would not be accepted a second time.
	if again, err := hostProfile.ToASCII(ascii); err != nil || again != ascii {
		return "", Invalid.Errorf("%s %s is not a valid host name", field, Quote(host))
	}
	return ascii, nil
}

// CoversHost reports whether a pattern, which is a host or *.domain, takes a host.
func CoversHost(pattern, host string) bool {
	domain, wild := strings.CutPrefix(pattern, "*")
	return host == pattern || (wild && strings.HasSuffix(host, domain))
}
